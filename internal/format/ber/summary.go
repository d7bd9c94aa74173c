package ber

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// timeField is added to each record if a file gives the earliest or the latest time.
const timeField = "time"

// Sequence is the place of a file's own number.
type Sequence struct {
	At     string `yaml:"at" required:"true" doc:"The path of a text before the list."`
	Digits int    `yaml:"digits" required:"true" doc:"How many digits it has. After the highest number comes 1."`
}

// summary is what a written file says of itself, in its header and its trailer. A reader passes over
// these places, so a writer has an envelope of its own.
type summary struct {
	*envelope
	sequence         *place
	digits           int
	written          []*place
	earliest, latest *place
	sums             []*place
	// fields is what each record gains: one for each of sums, and then any timeField.
	fields []udr.Field
}

func (d *Definition) hasSummary() bool {
	return d.Sequence != nil || len(d.Written) > 0 || len(d.Sums) > 0 || d.Earliest != "" || d.Latest != ""
}

// newSummary takes an envelope that has the list, the count and the carried places.
func newSummary(d *Definition, e *envelope) (*summary, error) {
	s := &summary{envelope: e}
	var mistakes []error
	find := func(setting, path string, isBefore bool, fits func(*node) bool, wanted string) *place {
		p, err := e.mark(path, summarised)
		switch {
		case err != nil:
		case !fits(p.node):
			err = fmt.Errorf("%s is not %s", p, wanted)
		case isBefore && !e.precedesList(p):
			err = fmt.Errorf("%s does not come before %s", p, e.list)
		case !isBefore && e.precedesList(p):
			err = fmt.Errorf("%s comes before the records that it sums up", p)
		}
		mistakes = append(mistakes, inSetting(setting, err))
		return p
	}
	const aTime = "a time, or two texts for a local time and its offset"
	if d.Sequence != nil {
		s.sequence = find("sequence.at", d.Sequence.At, true, isText, "a text")
		s.digits = d.Sequence.Digits
		if s.digits < 1 || s.digits > format.MaxDigits {
			mistakes = append(mistakes, agent.Mistakef("sequence.digits", "a number has 1 to %d digits", format.MaxDigits))
		}
	}
	for i, path := range d.Written {
		s.written = append(s.written, find(fmt.Sprint("written.", i), path, true, holdsTime, aTime))
	}
	for _, sum := range d.Sums {
		s.sums = append(s.sums, find("sums."+sum.Key, sum.Value, false, func(n *node) bool { return n.typ == udr.IntType }, "an int"))
		s.fields = append(s.fields, udr.Field{Name: sum.Key, Type: udr.IntType, Optional: true})
	}
	if d.Earliest != "" {
		s.earliest = find("earliest", d.Earliest, false, holdsTime, aTime)
	}
	if d.Latest != "" {
		s.latest = find("latest", d.Latest, false, holdsTime, aTime)
	}
	if d.Earliest != "" || d.Latest != "" {
		s.fields = append(s.fields, udr.Field{Name: timeField, Type: udr.TimeType, Optional: true})
	}
	return s, errors.Join(mistakes...)
}

func isText(n *node) bool { return n.typ == udr.StringType || n.typ == udr.BytesType }

func textIn(n *node, text string) udr.Value {
	if n.typ == udr.BytesType {
		return udr.BytesValue(text)
	}
	return udr.StringValue(text)
}

// holdsTime also accepts the shape of TAP's DateTimeLong.
func holdsTime(n *node) bool {
	n = n.unwrapped()
	return n.typ == udr.TimeType || n.shape == structureShape && len(n.members) == 2 && isText(n.members[0].node) && isText(n.members[1].node)
}

func timeIn(n *node, t time.Time) udr.Value {
	n = n.unwrapped()
	if n.typ == udr.TimeType {
		return udr.TimeValue(t)
	}
	pair := udr.New(n.typ)
	pair.Put(0, textIn(n.members[0].node, t.UTC().Format("20060102150405")))
	pair.Put(1, textIn(n.members[1].node, "+0000"))
	return udr.RecordValue(pair)
}

// tally is a summary's values for the file at hand.
type tally struct {
	written, earliest, latest time.Time
	sums                      []int64
	// sequenceAt is where the file's number starts.
	sequenceAt int64
}

func (t *tally) addTime(at time.Time) {
	if t.earliest.IsZero() || at.Before(t.earliest) {
		t.earliest = at
	}
	if at.After(t.latest) {
		t.latest = at
	}
}

// with returns the tally after another record. Each must say what it adds, so that no total is short unnoticed.
func (s *summary) with(t tally, r *udr.Record) (tally, error) {
	t.sums = slices.Clone(t.sums)
	for i, field := range s.fields {
		v := fieldOf(r, field.Name)
		switch {
		case v.IsAbsent():
			return t, fmt.Errorf("%s is absent, but the file's trailer needs it", field.Name)
		case i >= len(s.sums):
			t.addTime(v.Time())
		case (t.sums[i]+v.Int() < t.sums[i]) != (v.Int() < 0):
			return t, fmt.Errorf("the file's sum of %s would not fit 64 bits", field.Name)
		default:
			t.sums[i] += v.Int()
		}
	}
	return t, nil
}

// values returns those of the summary's places, with a digit for each of the number's.
func (s *summary) values(t tally, digit string) map[*place]udr.Value {
	values := map[*place]udr.Value{}
	if s.sequence != nil {
		values[s.sequence] = textIn(s.sequence.node, strings.Repeat(digit, s.digits))
	}
	for _, p := range s.written {
		values[p] = timeIn(p.node, t.written)
	}
	for i, p := range s.sums {
		values[p] = udr.IntValue(t.sums[i])
	}
	if s.earliest != nil {
		values[s.earliest] = timeIn(s.earliest.node, t.earliest)
	}
	if s.latest != nil {
		values[s.latest] = timeIn(s.latest.node, t.latest)
	}
	return values
}

// open returns what stands before a file's first record, and notes where its number is: at the bytes that change with that.
func (s *summary) open(carried []udr.Value, t *tally) ([]byte, error) {
	opening, _, err := s.write(carried, 1, s.values(*t, "0"))
	if err != nil || s.sequence == nil {
		return opening, err
	}
	other, _, err := s.write(carried, 1, s.values(*t, "1"))
	if err != nil {
		return nil, err
	}
	for t.sequenceAt = 0; opening[t.sequenceAt] == other[t.sequenceAt]; t.sequenceAt++ {
	}
	if !strings.HasPrefix(string(other[t.sequenceAt:]), strings.Repeat("1", s.digits)) {
		return nil, fmt.Errorf("%s is not written with a byte for each digit", s.sequence)
	}
	return opening, nil
}

func (s *summary) blank(t tally) format.Blank {
	return format.Blank{Offset: t.sequenceAt, Width: s.digits, Numerals: format.ASCIIDigits}
}
