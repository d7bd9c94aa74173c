// Package usage encodes the copy that a batch keeps of what it delivers, in pages of flat
// columns. weir find searches them, and upkeep compacts them into Parquet.
package usage

import (
	"slices"
	"strings"

	"github.com/weir/weir/pkg/udr"
)

// Shape describes the records of one output: an agent at which they are encoded or delivered.
type Shape struct {
	Output string `json:"output"`
	// Sinks names the forwarders that it is, or that its bytes reach.
	Sinks   []string `json:"sinks"`
	Columns []Column `json:"columns"`
	// Time names the field that gives the records' own time, if there is one.
	Time string `json:"time,omitempty"`
	// IsDerived means that its records are totals, which stand for other records.
	IsDerived bool `json:"derived,omitempty"`
	// IsAside means that they are alerts or duplicates, which are no further use.
	IsAside bool `json:"aside,omitempty"`
	// CopyOf names an output that gets just the same use, and Overlaps those that may get the same use.
	CopyOf   string   `json:"copy_of,omitempty"`
	Overlaps []string `json:"overlaps,omitempty"`
}

// Column is one single value of a record. That of a nested record has a dotted name, and a list or a map is text.
type Column struct {
	Name string   `json:"name"`
	Kind udr.Kind `json:"kind"`
	// Scale is the places of a decimal, which are [udr.MaxScale] unless they are Fixed.
	Scale    int  `json:"scale,omitempty"`
	Fixed    bool `json:"fixed,omitempty"`
	Optional bool `json:"optional,omitempty"`
	// IsAmount means that a reversal has it negated.
	IsAmount bool `json:"amount,omitempty"`
}

// IsText reports whether the column's values are kept as text.
func (c Column) IsText() bool {
	switch c.Kind {
	case udr.KindBool, udr.KindInt, udr.KindFloat, udr.KindDecimal, udr.KindTime, udr.KindDuration:
		return false
	}
	return true
}

// Summable holds the kinds that add up exactly.
var Summable = []udr.Kind{udr.KindInt, udr.KindDecimal, udr.KindDuration}

// OwnPrefix starts the names of the columns that weir adds.
const OwnPrefix = "weir_"

// The corrections that a row can be.
const (
	Reversal    = "reversal"
	Replacement = "replacement"
	// Refused takes back a record that its receiver did not take. It is negated as a reversal is.
	Refused = "refused"
	// Restored takes back a reversal that its receiver did not take.
	Restored = "restored"
	// Adjustment is that of an aggregate or an allowance, which holds differences.
	Adjustment = "adjustment"
)

// Index returns the position of a column, or -1.
func (s *Shape) Index(name string) int {
	return slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == name })
}

// Countable returns those of some outputs whose sums count each use once.
// If two that remain may have the same use, it reports that they cannot be added.
func Countable(outputs []*Shape) (counted []*Shape, canAdd bool) {
	has := func(name string) bool {
		return slices.ContainsFunc(outputs, func(s *Shape) bool { return s.Output == name })
	}
	hasUse := slices.ContainsFunc(outputs, func(s *Shape) bool { return !s.IsAside })
	for _, s := range outputs {
		if !has(s.CopyOf) && (!s.IsAside || !hasUse) {
			counted = append(counted, s)
		}
	}
	return counted, !slices.ContainsFunc(counted, func(s *Shape) bool {
		return slices.ContainsFunc(counted, func(other *Shape) bool { return slices.Contains(s.Overlaps, other.Output) })
	})
}

// Layout is a shape, with the place of each column in the records.
type Layout struct {
	Shape
	paths [][]int
	// times holds the columns that may give a record's own time. The first that has a value does.
	times []int
}

// NewLayout returns that of a record type. timeField may be empty, or name a field that it lacks.
func NewLayout(t *udr.Type, amounts []string, timeField string) *Layout {
	l := new(Layout)
	l.addColumns(t, nil, "", false, amounts)
	for i, c := range l.Columns {
		if c.Kind == udr.KindTime && (c.Name == timeField || l.Index(timeField) < 0) {
			l.times = append(l.times, i)
		}
	}
	if len(l.times) > 0 {
		l.Time = l.Columns[l.times[0]].Name
	}
	// A later field is another event, unless it is the same one of another nested record.
	l.times = slices.DeleteFunc(l.times, func(i int) bool { return lastName(l.Columns[i].Name) != lastName(l.Time) })
	return l
}

// impliesTime reports whether one column always has the records' own time.
func (l *Layout) impliesTime() bool { return len(l.times) > 0 && !l.Columns[l.times[0]].Optional }

func lastName(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

func (l *Layout) addColumns(t *udr.Type, path []int, prefix string, optional bool, amounts []string) {
	for i, field := range t.Fields() {
		name, own := prefix+field.Name, append(slices.Clone(path), i)
		if field.Type.Kind() == udr.KindRecord {
			l.addColumns(field.Type, own, name+".", optional || field.Optional, amounts)
			continue
		}
		c := Column{Name: name, Kind: field.Type.Kind(), Optional: optional || field.Optional, IsAmount: slices.Contains(amounts, name) && slices.Contains(Summable, field.Type.Kind())}
		c.Scale, c.Fixed = field.Type.Scale()
		if c.Kind == udr.KindDecimal && !c.Fixed {
			c.Scale = udr.MaxScale
		}
		for strings.HasPrefix(c.Name+"_", OwnPrefix) || l.Index(c.Name) >= 0 {
			c.Name = "_" + c.Name
		}
		l.Columns = append(l.Columns, c)
		l.paths = append(l.paths, own)
	}
}

// Get returns the value of a column in a record.
func (l *Layout) Get(r *udr.Record, column int) udr.Value {
	path := l.paths[column]
	v := r.At(path[0])
	for i := 1; i < len(path) && !v.IsAbsent(); i++ {
		v = v.Record().At(path[i])
	}
	return v
}

// TimeOf returns a record's own time, which may be absent.
func (l *Layout) TimeOf(r *udr.Record) (at udr.Value) {
	for i := 0; i < len(l.times) && at.IsAbsent(); i++ {
		at = l.Get(r, l.times[i])
	}
	return at
}
