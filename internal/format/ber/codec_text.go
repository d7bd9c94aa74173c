package ber

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

var textCodec = codec{typ: udr.StringType, segment: octetSegment, decode: decodeText, encode: encodeText}

func decodeText(contents string, _ *workspace) (udr.Value, error) {
	return udr.StringValue(contents), nil
}

func decodeBytes(contents string, _ *workspace) (udr.Value, error) {
	return udr.BytesValue(contents), nil
}

func encodeText(dst []byte, v udr.Value) ([]byte, error) { return append(dst, v.Text()...), nil }

// wideCodec is for strings whose characters all take width bytes.
func wideCodec(width int) codec {
	return codec{
		typ: udr.StringType, segment: octetSegment,
		decode: func(contents string, w *workspace) (udr.Value, error) {
			text := w.scratch
			for ; contents != ""; contents = contents[width:] {
				if len(contents) < width || !utf8.ValidRune(rune(bigEndian(contents[:width]))) {
					return udr.Value{}, fmt.Errorf("expected characters of %d bytes each", width)
				}
				text = utf8.AppendRune(text, rune(bigEndian(contents[:width])))
			}
			return udr.StringValue(w.keep(text)), nil
		},
		encode: func(dst []byte, v udr.Value) ([]byte, error) {
			if !utf8.ValidString(v.Text()) {
				return dst, fmt.Errorf("%s is not UTF-8", format.Quote(v.Text()))
			}
			for _, c := range v.Text() {
				if int64(c)>>(8*width) != 0 {
					return dst, fmt.Errorf("%q does not fit in %d bytes", c, width)
				}
				dst = appendBigEndian(dst, int64(c), width)
			}
			return dst, nil
		},
	}
}

// maxArcBits leaves room for an arc that is a UUID.
const maxArcBits = 140

var errIdentifier = errors.New("the object identifier is malformed")

// identifierCodec formats arcs as 0.4.0.127. In an absolute identifier the first two
// share one number (X.690, 8.19.4).
func identifierCodec(absolute bool) codec {
	return codec{
		typ: udr.StringType,
		decode: func(contents string, w *workspace) (udr.Value, error) {
			if contents == "" || contents[len(contents)-1] >= 0x80 {
				return udr.Value{}, errIdentifier
			}
			text := w.scratch
			var arc, part big.Int
			for i := range len(contents) {
				arc.Or(arc.Lsh(&arc, 7), part.SetInt64(int64(contents[i]&0x7F)))
				if arc.BitLen() > maxArcBits {
					return udr.Value{}, errIdentifier
				}
				if contents[i] >= 0x80 {
					continue
				}
				if absolute && len(text) == 0 {
					first := int64(2)
					if arc.IsInt64() {
						first = min(arc.Int64()/40, 2)
					}
					text = append(text, '0'+byte(first), '.')
					arc.Sub(&arc, part.SetInt64(40*first))
				}
				text = append(arc.Append(text, 10), '.')
				arc.SetInt64(0)
			}
			return udr.StringValue(w.keep(text[:len(text)-1])), nil
		},
		encode: func(dst []byte, v udr.Value) ([]byte, error) {
			arcs, valid := parseArcs(v.Text(), absolute)
			if !valid {
				return dst, fmt.Errorf("%s is not an object identifier, such as 0.4.0.127", format.Quote(v.Text()))
			}
			for _, arc := range arcs {
				var group big.Int
				for shift := max(arc.BitLen()-1, 0) / 7 * 7; shift >= 0; shift -= 7 {
					dst = append(dst, byte(group.And(group.Rsh(arc, uint(shift)), big.NewInt(0x7F)).Int64())|0x80)
				}
				dst[len(dst)-1] &^= 0x80
			}
			return dst, nil
		},
	}
}

// parseArcs returns the numbers that an identifier is written with.
func parseArcs(text string, absolute bool) (arcs []*big.Int, valid bool) {
	for digits := range strings.SplitSeq(text, ".") {
		arc, valid := new(big.Int).SetString(digits, 10)
		if !valid || !scalar.IsDigits(digits) || arc.BitLen() >= maxArcBits {
			return nil, false
		}
		arcs = append(arcs, arc)
	}
	if !absolute {
		return arcs, true
	}
	forty := big.NewInt(40)
	if top := arcs[0].Cmp(big.NewInt(2)); len(arcs) < 2 || top > 0 || top < 0 && arcs[1].Cmp(forty) >= 0 {
		return nil, false
	}
	arcs[1].Add(arcs[1], arcs[0].Mul(arcs[0], forty))
	return arcs[1:], true
}
