// Package signature sums up the values of a record in a few bits, so that a search for one value need
// not decode most records that lack it. Signatures are stored, so how they are made must never change.
package signature

import (
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/pkg/udr"
)

// bitsPerValue lets a search through about one in 200 records of 20 fields in vain.
const bitsPerValue = 4

// Signature is a Bloom filter in which all the bits of a value lie in one word.
type Signature [4]int64

// Any may hold every value. It is that of whatever cannot be read as a record.
var Any = Signature{-1, -1, -1, -1}

// Probe is the bits that a signature has if its record has some value.
type Probe struct {
	Word int
	Bits int64
}

// Of returns a record's.
func Of(r *udr.Record) (s Signature) {
	s.add("", r)
	return s
}

func (s *Signature) add(prefix string, r *udr.Record) {
	for i, field := range r.Type().Fields() {
		switch v := r.At(i); {
		case v.IsAbsent(), v.Kind() > udr.KindRecord:
		case v.Kind() == udr.KindRecord:
			s.add(prefix+field.Name+".", v.Record())
		default:
			probe := For(prefix+field.Name, v)
			s[probe.Word] |= probe.Bits
		}
	}
}

// For returns the probe for a single value of a field with a dotted name. Values that are equal have the same.
func For(field string, v udr.Value) Probe {
	hash := xxh3.HashStringSeed(textOf(v), xxh3.HashString(field))
	probe := Probe{Word: int(hash % uint64(len(Signature{})))}
	for range bitsPerValue {
		hash >>= 8
		probe.Bits |= 1 << (hash % 64)
	}
	return probe
}

func textOf(v udr.Value) string {
	switch v.Kind() {
	case udr.KindString, udr.KindBytes:
		return v.Text()
	case udr.KindDecimal:
		return v.Decimal().String()
	case udr.KindFloat:
		return strconv.FormatFloat(v.Float()+0, 'f', -1, 64) // the sum has no negative zero
	case udr.KindTime:
		return strconv.FormatInt(v.Time().Unix(), 10)
	case udr.KindDuration:
		return strconv.FormatInt(int64(v.Duration()), 10)
	}
	return v.String()
}
