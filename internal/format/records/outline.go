package records

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// outline is where a reader stands among a file's header, groups and trailer.
type outline struct {
	file         *File
	begun, ended bool
	// latest has, by record type, the row that is in force, or nil.
	latest []*udr.Record
	sums   tally
}

func newOutline(file *File) outline {
	return outline{file: file, latest: make([]*udr.Record, len(file.Records)), sums: make(tally, len(file.totals))}
}

// candidates returns what the next row may be.
func (o *outline) candidates() []*Record {
	if header := o.file.header; !o.begun && header != nil && len(header.Keys) == 0 {
		return o.file.Records[header.Number:][:1]
	}
	return o.file.candidates
}

// admit says why a row of this type cannot come next, if that is so.
func (o *outline) admit(r *Record) error {
	switch file := o.file; {
	case r.Role == Header && o.begun:
		return o.checkEnded("another " + r.Name + " row")
	case r.Role == Header:
	case !o.begun && file.header != nil && !file.header.settings.Optional:
		return fmt.Errorf("expected the header %s but found %s", file.header.Name, r.Name)
	case o.ended:
		return fmt.Errorf("%s follows the trailer", r.Name)
	case r == file.trailer:
		return o.checkGroupsEnded(file.Records, "the trailer")
	case r.ends != nil && o.latest[r.ends.Number] == nil:
		return fmt.Errorf("there is no %s row for this %s row to end", r.ends.Name, r.Name)
	case r.ends != nil:
		return o.checkGroupsEnded(r.ends.children, "this "+r.Name+" row")
	case r.Role == Parent:
		return o.checkGroupsEnded(append([]*Record{r}, r.children...), "this "+r.Name+" row")
	}
	return nil
}

func (o *outline) awaitsTrailer() bool {
	return o.file.trailer != nil && !o.ended || slices.ContainsFunc(o.file.Records, o.isOpen)
}

// isOpen reports whether a parent's group has begun, and needs a trailer to end it.
func (o *outline) isOpen(parent *Record) bool {
	return parent.endedBy != nil && o.latest[parent.Number] != nil
}

// checkEnded says which trailer is missing before what follows, if any is.
func (o *outline) checkEnded(follows string) error {
	if err := o.checkGroupsEnded(o.file.Records, follows); err != nil || o.ended || o.file.trailer == nil {
		return err
	}
	return fmt.Errorf("expected the trailer %s before %s; the file may have been cut short", o.file.trailer.Name, follows)
}

func (o *outline) checkGroupsEnded(parents []*Record, follows string) error {
	for _, parent := range slices.Backward(parents) {
		if o.isOpen(parent) {
			return fmt.Errorf("expected %s to end the group of %s before %s", parent.endedBy.Name, parent.Name, follows)
		}
	}
	return nil
}

// carry gives row the fields that it takes from others. It returns the type of a row that is missing.
func (o *outline) carry(r *Record, row *udr.Record) (missing *Record) {
	for _, field := range r.carried {
		from := o.latest[field.from.Number]
		if from == nil && field.from.settings.Optional {
			continue
		}
		if from == nil {
			return field.from
		}
		row.Put(field.own, from.At(field.source))
	}
	return nil
}

// pass moves on over a row. One that is not sound is counted, but hands nothing down.
func (o *outline) pass(r *Record, row *udr.Record, sound bool) {
	o.begun, o.ended = true, r == o.file.trailer
	o.sums.add(r, row)
	switch {
	case r.Role == Header:
		clear(o.latest)
	case r.ends != nil:
		o.forget(r.ends)
	default:
		o.forget(r)
	}
	if sound && (len(r.children) > 0 || r.endedBy != nil) {
		o.latest[r.Number] = row.Clone()
	}
}

func (o *outline) forget(r *Record) {
	if o.latest[r.Number] != nil {
		o.latest[r.Number] = nil
		for _, child := range r.children {
			o.forget(child)
		}
	}
}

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
