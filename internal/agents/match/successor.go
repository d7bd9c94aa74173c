package match

import (
	"fmt"
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Incompatibility implements [plan.Successor].
func (m *matcher) Incompatibility(earlier any) string {
	was, isMatcher := earlier.(*matcher)
	switch {
	case !isMatcher:
		return "its name or its number of partitions has changed"
	case was.meaning != m.meaning:
		return "its key or time has changed"
	case was.settings.Left == m.settings.Right || was.settings.Right == m.settings.Left:
		return "its sides have changed places"
	}
	for of, t := range m.types {
		if name := misfit(was.types[of], t); name != "" {
			return fmt.Sprintf("the field %s of %s has changed, and only an optional one can be added", name, t)
		}
	}
	return ""
}

// misfit names a field that keeps the records of one type from being read as another with no loss, or returns "".
func misfit(was, is *udr.Type) string {
	for _, field := range was.Fields() {
		i, kept := is.Index(field.Name)
		if !kept || field.Optional && !is.Fields()[i].Optional || !fits(field.Type, is.Fields()[i].Type) {
			return field.Name
		}
	}
	for _, field := range is.Fields() {
		if _, had := was.Index(field.Name); !had && !field.Optional {
			return field.Name
		}
	}
	return ""
}

func fits(was, is *udr.Type) bool {
	switch {
	case was.Kind() != is.Kind():
		return false
	case was.Kind() == udr.KindRecord:
		return misfit(was, is) == ""
	case was.Kind() == udr.KindMap:
		return was.Key() == is.Key() && fits(was.Elem(), is.Elem())
	case was.Elem() != nil:
		return fits(was.Elem(), is.Elem())
	}
	had, wasFixed := was.Scale()
	has, isFixed := is.Scale()
	return !isFixed || wasFixed && had <= has
}

// LatestIn implements [plan.Successor]. Nothing is remembered of a record that has left.
func (*matcher) LatestIn(agent.State) time.Time { return time.Time{} }
