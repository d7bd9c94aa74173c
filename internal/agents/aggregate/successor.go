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
	if was.Grouping.String() != a.Grouping.String() {
		return "its key, time or window has changed"
	}
	for _, c := range a.columns {
		if !slices.ContainsFunc(was.columns, c.continues) {
			return fmt.Sprintf("its field %s is new or has changed, and would lack the earlier records", c.result.Name)
		}
	}
	if a.keepsRecords && !carries(was.input, a.input) {
		return "its script would be given records whose fields have changed"
	}
	return ""
}

func (c column) continues(was column) bool {
	return c.function == was.function && c.result.Name == was.result.Name && fmt.Sprint(c.source) == fmt.Sprint(was.source) &&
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
			return c.function == scripted && (fieldOf(stored, "s_"+c.result.Name).IsAbsent() || !hasRecords)
		})
}
