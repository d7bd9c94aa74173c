package sqlstore

import (
	"fmt"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/signature"
	"github.com/weir/weir/internal/record/codec"
)

// signer makes the values of the columns word0 to word3.
type signer struct{ records codec.Decoder }

// sign takes the content of an entry, or its last piece.
func (s *signer) sign(entry *batch.Entry, data []byte) []any {
	words := signature.Any
	if entry.Kind == batch.RecordEntry && entry.Size == int64(len(data)) {
		if record, err := s.records.Decode(data); err == nil {
			words = signature.Of(record)
		}
	}
	return []any{words[0], words[1], words[2], words[3]}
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
