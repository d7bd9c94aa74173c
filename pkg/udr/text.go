package udr

import (
	"encoding/hex"
	"strconv"
	"time"
)

// String formats v for people: times in RFC 3339, bytes in hex, absent as nothing.
func (v Value) String() string {
	if v.Kind() == KindString {
		return v.Text()
	}
	return string(v.appendText(nil))
}

// String formats r for people, as its type's name and the fields that are present.
func (r *Record) String() string { return RecordValue(r).String() }

func (v Value) appendText(text []byte) []byte {
	switch v.Kind() {
	case KindBool:
		return strconv.AppendBool(text, v.Bool())
	case KindInt:
		return strconv.AppendInt(text, v.Int(), 10)
	case KindFloat:
		return strconv.AppendFloat(text, v.Float(), 'g', -1, 64)
	case KindDecimal:
		return append(text, v.Decimal().String()...)
	case KindString:
		return strconv.AppendQuote(text, v.Text())
	case KindTime:
		return v.Time().AppendFormat(text, time.RFC3339Nano)
	case KindDuration:
		return append(text, v.Duration().String()...)
	case KindIP:
		return v.IP().AppendTo(text)
	case KindBytes:
		return hex.AppendEncode(text, []byte(v.Text()))
	case KindRecord:
		return v.Record().appendText(text)
	case KindList:
		text = append(text, '[')
		for i, item := range v.List() {
			text = item.appendText(appendComma(text, i > 0))
		}
		return append(text, ']')
	case KindMap:
		text = append(text, '{')
		start := len(text)
		for key, item := range v.Map().All() {
			text = key.appendText(appendComma(text, len(text) > start))
			text = item.appendText(append(text, ": "...))
		}
		return append(text, '}')
	}
	return text
}

func (r *Record) appendText(text []byte) []byte {
	text = append(append(text, r.typ.name...), '{')
	start := len(text)
	for i, v := range r.values {
		if !v.IsAbsent() {
			text = append(appendComma(text, len(text) > start), r.typ.fields[i].Name...)
			text = v.appendText(append(text, ": "...))
		}
	}
	return append(text, '}')
}

func appendComma(text []byte, needed bool) []byte {
	if needed {
		return append(text, ", "...)
	}
	return text
}
