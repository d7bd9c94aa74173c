package ber

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/asn1"
	"github.com/weir/weir/pkg/udr"
)

// maxNamedBits bounds the list that a few bytes can make.
const maxNamedBits = 1024

// countBits checks the first byte, which says how many bits of the last are unused.
func countBits(contents string) (int, error) {
	if contents == "" || contents[0] > 7 || len(contents) == 1 && contents[0] != 0 {
		return 0, errors.New("a BIT STRING starts with its number of unused bits, from 0 to 7")
	}
	return 8*(len(contents)-1) - int(contents[0]), nil
}

func bitAt(contents string, i int) byte { return contents[1+i/8] >> (7 - i%8) & 1 }

func decodeBits(contents string, w *workspace) (udr.Value, error) {
	count, err := countBits(contents)
	digits := w.scratch
	for i := range count {
		digits = append(digits, '0'+bitAt(contents, i))
	}
	return udr.StringValue(w.keep(digits)), err
}

func encodeBits(dst []byte, v udr.Value) ([]byte, error) {
	if strings.Trim(v.Text(), "01") != "" {
		return dst, fmt.Errorf("%s is not zeros and ones", format.Quote(v.Text()))
	}
	return appendBits(dst, asn1.Bits(v.Text())), nil
}

func appendBits(dst []byte, bits asn1.Bits) []byte {
	return append(append(dst, byte(-len(bits)&7)), bits.Octets()...)
}

// namedBitsCodec lists the names of the bits that are set.
func (n names) namedBitsCodec() codec {
	return codec{typ: udr.ListType(udr.StringType), segment: bitSegment, decode: n.decodeBits, encode: n.encodeBits}
}

func (n names) decodeBits(contents string, _ *workspace) (udr.Value, error) {
	count, err := countBits(contents)
	if count > maxNamedBits {
		return udr.Value{}, fmt.Errorf("there are more than the limit of %d named bits", maxNamedBits)
	}
	var set []udr.Value
	for i := range count {
		if bitAt(contents, i) == 1 {
			set = append(set, n.of(int64(i)))
		}
	}
	return udr.ListValue(set), err
}

func (n names) encodeBits(dst []byte, v udr.Value) ([]byte, error) {
	var digits []byte
	for _, name := range v.List() {
		i, err := n.number(name.Text())
		if err != nil {
			return dst, err
		}
		if i < 0 || i >= maxNamedBits {
			return dst, fmt.Errorf("a named bit is from 0 to %d, not %d", maxNamedBits-1, i)
		}
		for int64(len(digits)) <= i {
			digits = append(digits, '0')
		}
		digits[i] = '1'
	}
	return appendBits(dst, asn1.Bits(digits)), nil
}
