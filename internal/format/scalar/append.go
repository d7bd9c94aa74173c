package scalar

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/weir/weir/pkg/udr"
)

// Append formats v, a value of type t, so that a [Parser] with no options reads
// it back. It neither quotes nor escapes.
func Append(dst []byte, t *udr.Type, v udr.Value) ([]byte, error) {
	if v.Kind() != t.Kind() {
		return dst, t.Check(v)
	}
	switch t.Kind() {
	case udr.KindInt:
		return strconv.AppendInt(dst, v.Int(), 10), nil
	case udr.KindDecimal:
		return appendDecimal(dst, t, v)
	case udr.KindFloat:
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			return dst, fmt.Errorf("%s is not a finite number", v)
		}
		return appendFloat(dst, v.Float()), nil
	case udr.KindTime:
		return appendTime(dst, v.Time())
	case udr.KindBytes:
		return hex.AppendEncode(dst, []byte(v.Text())), nil
	}
	return append(dst, v.String()...), nil
}

// Append is the reverse of [Parser.Parse]. A time has the precision of its layout.
func (p *Parser) Append(dst []byte, t *udr.Type, v udr.Value) ([]byte, error) {
	if p.clock.custom && v.Kind() == udr.KindTime && t.Kind() == udr.KindTime {
		return p.clock.append(dst, v.Time())
	}
	start := len(dst)
	dst, err := Append(dst, t, v)
	if t.Kind() == udr.KindDecimal || t.Kind() == udr.KindFloat {
		if point := bytes.IndexByte(dst[start:], '.'); point >= 0 {
			dst[start+point] = p.mark
		}
	}
	return dst, err
}

func (c *clock) append(dst []byte, at time.Time) ([]byte, error) {
	layout, start := &c.layouts[0], len(dst)
	dst = layout.Append(dst, at)
	// Only these years are safe in every layout, even a count or one with two digits for them.
	if year := layout.localize(at).Year(); year < 1972 || year > 2068 {
		if read, err := layout.Parse(string(dst[start:])); err != nil || layout.localize(read).Year() != year {
			return dst, fmt.Errorf("the time_layout %q cannot hold the year %d", layout.text, year)
		}
	}
	return dst, nil
}

// appendTime formats a whole second itself, in half the time that [time.Time.AppendFormat] takes.
func appendTime(dst []byte, at time.Time) ([]byte, error) {
	year, month, day := at.Date()
	if year < 0 || year > 9999 {
		return dst, fmt.Errorf("%s is outside the years 0 to 9999", at.Format(time.RFC3339))
	}
	if at.Nanosecond() != 0 {
		return at.AppendFormat(dst, time.RFC3339Nano), nil
	}
	hour, minute, second := at.Clock()
	dst = append(appendPair(appendPair(dst, year/100), year%100), '-')
	dst = append(appendPair(append(appendPair(dst, int(month)), '-'), day), 'T')
	dst = append(appendPair(append(appendPair(dst, hour), ':'), minute), ':')
	return append(appendPair(dst, second), 'Z'), nil
}

func appendPair(dst []byte, n int) []byte { return append(dst, '0'+byte(n)/10, '0'+byte(n)%10) }

func appendFloat(dst []byte, f float64) []byte {
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

func appendDecimal(dst []byte, t *udr.Type, v udr.Value) ([]byte, error) {
	start := len(dst)
	dst, err := v.Decimal().AppendText(dst) // with no zeros at the end of the fraction
	scale, fixed := t.Scale()
	if err != nil || !fixed {
		return dst, err
	}
	places := 0
	if point := bytes.IndexByte(dst[start:], '.'); point >= 0 {
		places = len(dst) - start - point - 1
	} else if scale > 0 {
		dst = append(dst, '.')
	}
	if places > scale {
		return dst, t.Check(v)
	}
	for range scale - places {
		dst = append(dst, '0')
	}
	return dst, nil
}
