package scalar

import (
	"encoding/binary"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// ParseColumn is ParseField for the next values of a field, which it sets from the first row on. It returns how many it has
// read. It stops at one that has a fault or shows a new habit, since that bears on the other fields too.
func (p *Parser) ParseColumn(field int, texts []string, emptyIsAbsent bool, into *column.Vector, first int32) int {
	for done := 0; ; done++ {
		switch row := first + int32(done); into.Kind {
		case udr.KindString:
			return setTexts(texts, emptyIsAbsent, into, first)
		case udr.KindInt:
			done += plainInts(texts[done:], into.Ints[row:])
		case udr.KindTime:
			done += p.plainTimes(field, texts[done:], emptyIsAbsent, into, row)
		}
		if done == len(texts) {
			return done
		}
		value, usual := p.parseUsual(field, into.Type, texts[done], emptyIsAbsent)
		if !usual {
			return done
		}
		into.Set(first+int32(done), value)
	}
}

func (p *Parser) parseUsual(field int, t *udr.Type, text string, emptyIsAbsent bool) (_ udr.Value, usual bool) {
	if emptyIsAbsent && IsEmpty(t, text) {
		return udr.Value{}, true
	}
	return p.Usually(func() (udr.Value, error) { return p.ParseField(field, t, text) })
}

// Usually reads a value with the parser, and reports whether it had no fault and showed no new habit.
func (p *Parser) Usually(read func() (udr.Value, error)) (_ udr.Value, usual bool) {
	before := p.habits.notation()
	value, err := read()
	return value, err == nil && p.habits.notation() == before
}

func (h *Habits) notation() (both [2]habit) {
	if h != nil {
		both = [2]habit{h.Mark, h.DateOrder}
	}
	return both
}

// CopyFrom makes h as other is, so that values can be read again.
func (h *Habits) CopyFrom(other *Habits) {
	runs := append(h.Runs[:0], other.Runs...)
	*h = *other
	h.Runs = runs
}

func setTexts(texts []string, emptyIsAbsent bool, into *column.Vector, first int32) int {
	copy(into.Texts[first:], texts)
	for i := 0; emptyIsAbsent && i < len(texts); i++ {
		if texts[i] == "" {
			into.SetAbsent(first + int32(i))
		}
	}
	return len(texts)
}

func plainInts(texts []string, into []int64) int {
	for i, text := range texts {
		n, plain := plainInt(text)
		if !plain {
			return i
		}
		into[i] = n
	}
	return len(texts)
}

// plainTimes reads those that [clock.plain] does, and returns how many came before any other.
func (p *Parser) plainTimes(field int, texts []string, emptyIsAbsent bool, into *column.Vector, first int32) int {
	c := &p.clock
	for i, text := range texts {
		row := first + int32(i)
		if text == "" && emptyIsAbsent {
			into.SetAbsent(row)
			continue
		}
		seconds, isLocal, plain := c.plain(text)
		if !plain {
			return i
		}
		if isLocal && c.changes {
			seconds = c.instantOf(seconds, field, p.habits)
		}
		into.Ints[row] = seconds
	}
	return len(texts)
}

// clockSeconds reads 15:04:05 in one word. It returns -1 for any other eight bytes.
func clockSeconds(text string) int64 {
	const zeros = 0x30_30_3a_30_30_3a_30_30
	// What is added sets the high bit of a byte that is above its limit: 2, 9, the colon, 5, 9 and so on.
	const slack = 0x76_7a_7f_76_7a_7f_76_7d
	digits := binary.LittleEndian.Uint64([]byte(text[:8])) ^ zeros
	pairs := digits*10 + digits>>8
	hour := int64(pairs & 0xff)
	if (digits|(digits+slack))&0x8080808080808080 != 0 || hour > 23 {
		return -1
	}
	return (hour*60+int64(pairs>>24&0xff))*60 + int64(pairs>>48&0xff)
}

// Appender formats the values of one column as [Append] does.
type Appender struct {
	Type *udr.Type
	// date is that of the last time, up to its clock, and midnight is when that day began.
	date     []byte
	midnight int64
}

// Append adds the value of a row, which is not absent.
func (a *Appender) Append(dst []byte, v *column.Vector, row int32) ([]byte, error) {
	switch v.Kind {
	case udr.KindInt:
		return appendInt(dst, v.Ints[row]), nil
	case udr.KindTime:
		if v.Fine[row] == 0 {
			return a.appendSecond(dst, v.Ints[row])
		}
	case udr.KindDecimal:
		if scale, fixed := a.Type.Scale(); fixed && int(v.Fine[row]) == scale && v.Ints[row] >= 0 && scale > 0 {
			return appendPlaces(dst, v.Ints[row], scale), nil
		}
	}
	return Append(dst, a.Type, v.Value(row))
}

func appendInt(dst []byte, n int64) []byte {
	if n < 100 || n > 9999 {
		return strconv.AppendInt(dst, n, 10)
	}
	if n < 1000 {
		return appendPair(append(dst, '0'+byte(n/100)), int(n%100))
	}
	return appendPair(appendPair(dst, int(n/100)), int(n%100))
}

func (a *Appender) appendSecond(dst []byte, seconds int64) ([]byte, error) {
	const secondsPerDay = 24 * 60 * 60
	if a.date == nil || seconds < a.midnight || seconds >= a.midnight+secondsPerDay {
		day := time.Unix(seconds, 0).UTC().Truncate(secondsPerDay * time.Second)
		date, err := appendTime(a.date[:0], day)
		if err != nil {
			return dst, err
		}
		a.date, a.midnight = date[:len("2006-01-02T")], day.Unix()
	}
	clock := uint32(seconds - a.midnight)
	hour, minute := byte(clock/3600), byte(clock/60%60)
	second := byte(clock % 60)
	dst = append(dst, a.date...)
	return append(dst, '0'+hour/10, '0'+hour%10, ':', '0'+minute/10, '0'+minute%10, ':', '0'+second/10, '0'+second%10, 'Z'), nil
}

// appendPlaces takes digits that are not negative, of which so many come after the point.
func appendPlaces(dst []byte, digits int64, places int) []byte {
	whole := 1
	for places+whole < len(column.Powers) && digits >= column.Powers[places+whole] {
		whole++
	}
	start, size := len(dst), whole+1+places
	dst = slices.Grow(dst, size)[:start+size]
	text, rest := dst[start:], uint64(digits)
	for i := size - 1; i >= 0; i-- {
		if i == whole {
			text[i] = '.'
			continue
		}
		text[i] = '0' + byte(rest%10)
		rest /= 10
	}
	return dst
}
