package ber

import (
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/asn1"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/pkg/udr"
)

// The tags of the segments of a constructed string.
const (
	bitSegment   = asn1.Universal | 3
	octetSegment = asn1.Universal | 4
)

// codec converts between the contents of an element and a value.
type codec struct {
	typ *udr.Type
	// segment is set if the contents may come in pieces.
	segment asn1.Tag
	// anyForm takes the contents of a constructed element as they are.
	anyForm bool
	decode  func(contents string, w *workspace) (udr.Value, error)
	// encode is nil if a value does not say how it was written.
	encode func(dst []byte, v udr.Value) ([]byte, error)
}

// workspace is what a reader lends to codecs.
type workspace struct {
	zone *localtime.Zone // of times that name none
	// scratch may be written over by the next codec.
	scratch []byte
	kept    strings.Builder
}

// keep makes a string of text. Many strings share one allocation.
func (w *workspace) keep(text []byte) string {
	w.scratch = text[:0]
	if w.kept.Cap()-w.kept.Len() < len(text) {
		w.kept.Reset()
		w.kept.Grow(max(len(text), 8<<10))
	}
	w.kept.Write(text)
	return w.kept.String()[w.kept.Len()-len(text):]
}

// codecOf returns the codec of a type that has no components.
func codecOf(body *asn1.Body) (codec, bool) {
	switch {
	case body.Kind == asn1.Enumerated:
		return newNames(body.Numbers).enumeratedCodec(), true
	case body.Kind == asn1.BitString && len(body.Numbers) > 0:
		return newNames(body.Numbers).namedBitsCodec(), true
	}
	c, found := codecs[body.Kind]
	return c, found
}

var codecs = map[asn1.Kind]codec{
	asn1.Boolean:          {typ: udr.BoolType, decode: decodeBoolean, encode: encodeBoolean},
	asn1.Null:             {typ: udr.BoolType, decode: decodeNull, encode: encodeNull},
	asn1.Integer:          {typ: udr.IntType, decode: decodeInteger, encode: encodeInteger},
	asn1.Real:             {typ: udr.FloatType, decode: decodeReal, encode: encodeReal},
	asn1.BitString:        {typ: udr.StringType, segment: bitSegment, decode: decodeBits, encode: encodeBits},
	asn1.OctetString:      {typ: udr.BytesType, segment: octetSegment, decode: decodeBytes, encode: encodeText},
	asn1.CharacterString:  textCodec,
	asn1.BMPString:        wideCodec(2),
	asn1.UniversalString:  wideCodec(4),
	asn1.ObjectIdentifier: identifierCodec(true),
	asn1.RelativeOID:      identifierCodec(false),
	asn1.UTCTime:          {typ: udr.TimeType, segment: octetSegment, decode: decodeUTCTime, encode: encodeUTCTime},
	asn1.GeneralizedTime:  {typ: udr.TimeType, segment: octetSegment, decode: decodeGeneralizedTime, encode: encodeGeneralizedTime},
}

var unresolvedCodec = codec{typ: udr.BytesType, anyForm: true, decode: decodeBytes}

func decodeBoolean(contents string, _ *workspace) (udr.Value, error) {
	if len(contents) != 1 {
		return udr.Value{}, fmt.Errorf("a BOOLEAN has 1 byte, not %d", len(contents))
	}
	return udr.BoolValue(contents[0] != 0), nil
}

func encodeBoolean(dst []byte, v udr.Value) ([]byte, error) { return appendBoolean(dst, v.Bool()), nil }

func appendBoolean(dst []byte, b bool) []byte {
	if b {
		return append(dst, 0xFF)
	}
	return append(dst, 0)
}

func decodeNull(contents string, _ *workspace) (udr.Value, error) {
	if contents != "" {
		return udr.Value{}, errors.New("a NULL has no contents")
	}
	return udr.BoolValue(true), nil
}

func encodeNull(dst []byte, v udr.Value) ([]byte, error) {
	if !v.Bool() {
		return dst, errors.New("a NULL is true or absent, never false")
	}
	return dst, nil
}

var (
	errNoDigits = errors.New("a number has at least 1 byte")
	errTooWide  = errors.New("the number needs more than 64 bits; override the field as an OCTET STRING")
)

// decodeInteger allows leading bytes that say nothing, as those who write fixed widths add.
func decodeInteger(contents string, _ *workspace) (udr.Value, error) {
	if contents == "" {
		return udr.Value{}, errNoDigits
	}
	n := int64(int8(contents[0]))
	for i := 1; i < len(contents); i++ {
		if n<<8>>8 != n {
			return udr.Value{}, errTooWide
		}
		n = n<<8 | int64(contents[i])
	}
	return udr.IntValue(n), nil
}

func encodeInteger(dst []byte, v udr.Value) ([]byte, error) { return appendInteger(dst, v.Int()), nil }

func appendInteger(dst []byte, n int64) []byte {
	magnitude := uint64(n ^ n>>63)
	return appendBigEndian(dst, n, bits.Len64(magnitude)/8+1)
}

// names are those of an enumeration's items or of bits. A number that has none is
// written in digits, since modules gain items from release to release.
type names struct {
	byNumber map[int64]string
	byName   map[string]int64
	all      []string
}

func newNames(numbers []asn1.NamedNumber) names {
	n := names{byNumber: map[int64]string{}, byName: map[string]int64{}}
	for _, number := range numbers {
		n.byNumber[number.Number], n.byName[number.Name] = number.Name, number.Number
		n.all = append(n.all, number.Name)
	}
	return n
}

func (n names) of(number int64) udr.Value {
	if name, found := n.byNumber[number]; found {
		return udr.StringValue(name)
	}
	return udr.StringValue(strconv.FormatInt(number, 10))
}

func (n names) number(name string) (int64, error) {
	if number, found := n.byName[name]; found {
		return number, nil
	}
	number, err := strconv.ParseInt(name, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is not a name that the module gives%s", format.Quote(name), suggest.Hint(name, n.all))
	}
	return number, nil
}

func (n names) enumeratedCodec() codec {
	return codec{
		typ: udr.StringType,
		decode: func(contents string, w *workspace) (udr.Value, error) {
			number, err := decodeInteger(contents, w)
			return n.of(number.Int()), err
		},
		encode: func(dst []byte, v udr.Value) ([]byte, error) {
			number, err := n.number(v.Text())
			return appendInteger(dst, number), err
		},
	}
}
