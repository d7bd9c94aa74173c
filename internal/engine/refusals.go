package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
)

const (
	// refusalsInMemory is how many are kept before the rest go to disk.
	refusalsInMemory = 1024
	// slotSize has room for the start of a reason, and its length.
	slotSize = 16
)

// refusals holds why a receiver has not taken each message, by its number, in bounded memory.
// They come in any order.
type refusals struct {
	first map[int64]string
	// slots has a place for each number, which points into reasons. Both are nil until first is full.
	slots, reasons *os.File
	written        int64
	// err is the first failure to keep one.
	err error
}

func (r *refusals) add(number int64, reason string) {
	if r.first == nil {
		r.first = map[int64]string{}
	}
	if _, known := r.first[number]; known || len(r.first) < refusalsInMemory {
		r.first[number] = reason
	} else if r.err == nil {
		r.err = r.spill(number, reason)
	}
}

func (r *refusals) spill(number int64, reason string) (err error) {
	if r.slots == nil {
		if r.slots, err = namelessFile(); err != nil {
			return err
		}
		if r.reasons, err = namelessFile(); err != nil {
			return err
		}
	}
	// The line end keeps an empty reason from passing for an empty slot.
	length, err := r.reasons.WriteString(reason + "\n")
	if err != nil {
		return err
	}
	slot := binary.BigEndian.AppendUint64(nil, uint64(r.written))
	slot = binary.BigEndian.AppendUint64(slot, uint64(length))
	r.written += int64(length)
	_, err = r.slots.WriteAt(slot, number*slotSize)
	return err
}

// namelessFile returns a file of which a crash leaves nothing.
func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "weir-refusals-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func (r *refusals) isEmpty() bool { return len(r.first) == 0 }

func (r *refusals) find(number int64) (reason string, refused bool, _ error) {
	if r.err != nil {
		return "", false, fmt.Errorf("keep the receiver's refusals in TMPDIR: %w", r.err)
	}
	if reason, refused = r.first[number]; refused || r.slots == nil {
		return reason, refused, nil
	}
	var slot [slotSize]byte
	if _, err := r.slots.ReadAt(slot[:], number*slotSize); err != nil && !errors.Is(err, io.EOF) {
		return "", false, err
	}
	line := make([]byte, binary.BigEndian.Uint64(slot[8:]))
	if len(line) == 0 {
		return "", false, nil
	}
	_, err := r.reasons.ReadAt(line, int64(binary.BigEndian.Uint64(slot[:8])))
	return string(line[:len(line)-1]), true, err
}

func (r *refusals) close() {
	_ = r.slots.Close() // either may be nil, and nothing more is read
	_ = r.reasons.Close()
}
