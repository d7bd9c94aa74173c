package records

import (
	"encoding/json"
	"fmt"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// state is the stored form of a reader. It goes by names, so that it outlives a
// correction of the format file.
type state struct {
	Source json.RawMessage `json:"source,omitempty"`
	Begun  bool            `json:"begun,omitempty"`
	Ended  bool            `json:"ended,omitempty"`
	// Latest has the fields of the rows in force, as bytes because they need not be UTF-8.
	Latest map[string]map[string][]byte `json:"latest,omitempty"`
	Totals map[string]udr.Decimal       `json:"totals,omitempty"`
	Habits scalar.Habits                `json:"habits,omitzero"`
	// Refused counts the bad records.
	Refused int64 `json:"refused,omitempty"`
	// RefusedAt is the offset of the last. A reader that starts there reads it alone.
	RefusedAt int64 `json:"refused_at,omitempty"`
}

func (o *outline) save(s *state) {
	s.Begun, s.Ended = o.begun, o.ended
	s.Latest, s.Totals = map[string]map[string][]byte{}, map[string]udr.Decimal{}
	for i, t := range o.file.totals {
		s.Totals[t.name()] = o.sums[i]
	}
	for number, row := range o.latest {
		if row == nil {
			continue
		}
		fields := map[string][]byte{}
		for i, field := range row.Type().Fields() {
			if scalar.Fits(field.Type) && !row.At(i).IsAbsent() {
				fields[field.Name], _ = scalar.Append([]byte{}, field.Type, row.At(i)) // what was read can be written
			}
		}
		s.Latest[o.file.Records[number].Name] = fields
	}
}

func (o *outline) restore(s state) error {
	o.begun, o.ended = s.Begun, s.Ended
	for i, t := range o.file.totals {
		o.sums[i] = s.Totals[t.name()]
	}
	parser, _ := scalar.NewParser(format.ReadOptions{}) // no options hold no mistake
	for _, r := range o.file.Records {
		fields, inForce := s.Latest[r.Name]
		if !inForce {
			continue
		}
		o.latest[r.Number] = udr.New(r.Type)
		for i, field := range r.Type.Fields() {
			text, stored := fields[field.Name]
			if !stored && (field.Optional || !scalar.Fits(field.Type)) {
				continue
			}
			value, err := parser.Parse(field.Type, string(text))
			if err != nil || !stored {
				return fmt.Errorf("%s.%s has changed in the format file since the %s row above was read", r.Name, field.Name, r.Name)
			}
			o.latest[r.Number].Put(i, value)
		}
	}
	return nil
}
