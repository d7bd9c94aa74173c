package aggregate

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Incompatibility implements [plan.Successor].
func (a *aggregator) Incompatibility(earlier any) string {
	was, isAggregator := earlier.(*aggregator)
	if !isAggregator {
		return "its name or its number of partitions has changed"
	}
	if was.Describe() != a.Describe() {
		return "its key, time or window has changed"
	}
	for _, c := range a.columns {
		if was.has(c.result.Name) && !slices.ContainsFunc(was.columns, c.continues) {
			return fmt.Sprintf("its field %s has changed, and would mix the earlier records with the later ones", c.result.Name)
		}
	}
	if a.isPartitioned && a.carries != was.carries {
		return "its first increase or integral, or the loss of its last, moves its keys to other partitions"
	}
	if a.keepsRecords && was.keepsRecords && !carries(was.input, a.input) {
		return "its script would be given records whose fields have changed"
	}
	return ""
}

func (l *layout) has(name string) bool {
	return slices.ContainsFunc(l.columns, func(c column) bool { return c.result.Name == name })
}

// Added implements [plan.Extender].
func (a *aggregator) Added(earlier any) (names []string) {
	was, isAggregator := earlier.(*aggregator)
	if !isAggregator || a.Incompatibility(was) != "" {
		return nil
	}
	for _, c := range was.columns {
		if !slices.ContainsFunc(a.columns, func(own column) bool { return own.meaning == c.meaning }) {
			return nil
		}
	}
	for _, c := range a.columns {
		if !was.has(c.result.Name) {
			names = append(names, c.result.Name)
		}
	}
	return names
}

// choice is some of what a record adds to a tally.
type choice struct {
	columns []bool
	// records means the list of them that a script is given.
	records bool
}

// lackingIn returns nil unless an earlier aggregator lacks a column.
func (a *aggregator) lackingIn(earlier any) *choice {
	was, isAggregator := earlier.(*aggregator)
	if !isAggregator || a.Incompatibility(was) != "" {
		return nil
	}
	lacking := &choice{records: !was.keepsRecords}
	for _, c := range a.columns {
		lacking.columns = append(lacking.columns, !was.has(c.result.Name))
	}
	if !slices.Contains(lacking.columns, true) {
		return nil
	}
	return lacking
}

// Lacks implements [plan.Extender].
func (a *aggregator) Lacks(earlier any) bool { return a.lackingIn(earlier) != nil }

// Follow implements [plan.Extender].
func (a *aggregator) Follow(earlier any) { a.lacking = a.lackingIn(earlier) }

func (c column) continues(was column) bool {
	return c.function == was.function && c.argument == was.argument && c.result.Name == was.result.Name && fmt.Sprint(c.source) == fmt.Sprint(was.source) &&
		carries(was.result.Type, c.result.Type) && (c.source == nil || carries(was.source.Field().Type, c.source.Field().Type))
}

// carries reports whether the values of one type mean the same in another. Fields may be
// dropped, or optional ones added, but not both, since that is how a new name looks.
func carries(was, now *udr.Type) bool {
	switch {
	case was.Kind() != now.Kind():
		return false
	case was.Kind() < udr.KindRecord:
		return was.String() == now.String()
	case was.Kind() != udr.KindRecord:
		return carries(was.Elem(), now.Elem())
	}
	kept := 0
	for _, field := range now.Fields() {
		i, had := was.Index(field.Name)
		if !had && !field.Optional || had && (was.Fields()[i].Optional && !field.Optional || !carries(was.Fields()[i].Type, field.Type)) {
			return false
		} else if had {
			kept++
		}
	}
	return kept == len(was.Fields()) || kept == len(now.Fields())
}

// LatestIn implements [plan.Successor].
func (a *aggregator) LatestIn(state agent.State) time.Time {
	var forgotten horizon
	if state.Key == "" && forgotten.read(state.Data) == nil {
		return forgotten.end.Add(-time.Nanosecond)
	}
	tally, err := new(codec.Decoder).Decode(state.Data)
	if err != nil {
		return time.Time{}
	}
	return fieldOf(tally, "latest").Time()
}

// fieldOf returns a field of a tally of any layout.
func fieldOf(tally *udr.Record, name string) udr.Value {
	if i, has := tally.Type().Index(name); has {
		return tally.At(i)
	}
	return udr.Value{}
}

// canReopen reports whether a closed tally has all that a difference is computed from.
func (l *layout) canReopen(stored *udr.Record) bool {
	return !slices.ContainsFunc(l.Keys, func(key udr.Path) bool { return fieldOf(stored, "k_"+key.Field().Name).IsAbsent() }) &&
		!slices.ContainsFunc(l.columns, func(c column) bool {
			hasRecords := !fieldOf(stored, "records").IsAbsent() || !fieldOf(stored, "settled").IsAbsent()
			_, wasThere := stored.Type().Index("s_" + c.result.Name)
			return c.function == scripted && !c.isDerived() && wasThere && (fieldOf(stored, "s_"+c.result.Name).IsAbsent() || !hasRecords)
		})
}
