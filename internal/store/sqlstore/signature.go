package sqlstore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/signature"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/udr"
)

// signer makes the signatures of entries.
type signer struct {
	records codec.Decoder
	last    *udr.Record
}

// sign takes the content of an entry, or its last piece.
func (s *signer) sign(entry *batch.Entry, data []byte) signature.Signature {
	if entry.Kind != batch.RecordEntry || entry.Size != int64(len(data)) {
		return signature.Any
	}
	var err error
	if s.last == nil {
		s.last, err = s.records.Decode(data)
	} else {
		s.last, err = s.records.DecodeInto(s.last, data)
	}
	if err != nil {
		return signature.Any
	}
	return signature.Of(s.last)
}

// mayHoldAll reports whether a signature has the bits of one probe of each list.
func mayHoldAll(s signature.Signature, lists [][]signature.Probe) bool {
	for _, probes := range lists {
		if !slices.ContainsFunc(probes, func(p signature.Probe) bool { return s[p.Word]&p.Bits == p.Bits }) {
			return false
		}
	}
	return true
}

// mayHold keeps the entries whose signatures have the bits of one of the probes.
func (c *condition) mayHold(probes []signature.Probe) {
	var terms []string
	for _, probe := range probes {
		bits := c.args.Add(probe.Bits)
		terms = append(terms, fmt.Sprintf("word%d & %s = %[2]s", probe.Word, bits))
	}
	c.terms = append(c.terms, "("+strings.Join(terms, " OR ")+")")
}
