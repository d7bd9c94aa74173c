package gtpp

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"
)

// receipts is a sender's note: for each of its latest packets, oldest first, the number and a checksum. It is stored.
type receipts []byte

type receipt [6]byte

// maxReceipts is far more packets than a sender has unanswered, and far fewer than it takes its numbers to wrap.
const maxReceipts = 2048

func receiptOf(r request) (its receipt) {
	binary.BigEndian.PutUint16(its[:], r.sequence())
	binary.BigEndian.PutUint32(its[2:], uint32(xxh3.Hash(r.body)))
	return its
}

// find returns where the receipt of a number starts, or -1.
func (all receipts) find(sequence uint16) int {
	for at := 0; at+len(receipt{}) <= len(all); at += len(receipt{}) {
		if binary.BigEndian.Uint16(all[at:]) == sequence {
			return at
		}
	}
	return -1
}

func (all receipts) has(r receipt) bool {
	at := all.find(binary.BigEndian.Uint16(r[:]))
	return at >= 0 && receipt(all[at:]) == r
}

// with returns a copy in which one is the latest.
func (all receipts) with(r receipt) receipts {
	switch at := all.find(binary.BigEndian.Uint16(r[:])); {
	case at < 0:
		return slices.Concat(all[max(len(all)-(maxReceipts-1)*len(r), 0):], r[:])
	case receipt(all[at:]) == r:
		return slices.Concat(all[:at], all[at+len(r):], r[:])
	}
	// The sender numbers anew, so an old receipt would pass for that of a packet which was lost.
	return r[:]
}
