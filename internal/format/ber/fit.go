package ber

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/udr"
)

// checkFit reports why values of type given cannot be written as n.
// Fields match by name, and those that may be absent or have a default may be left out.
func checkFit(n *node, given *udr.Type) error {
	n = n.unwrapped()
	switch {
	case n.layout != nil && given.Kind() == udr.KindRecord:
		return checkFields(n, given, nil)
	case n.shape == listShape && (given.Kind() == udr.KindList || given.Kind() == udr.KindTable):
		return checkFit(n.inner, given.Elem())
	}
	return checkSame(n.typ, given)
}

func checkSame(wanted, given *udr.Type) error {
	if given.Kind() != wanted.Kind() || given.String() != wanted.String() {
		return fmt.Errorf("expected %s but got %s", wanted, given)
	}
	return nil
}

// checkFields leaves the fields named in others to the caller.
func checkFields(n *node, given *udr.Type, others []string) error {
	for _, f := range given.Fields() {
		var err error
		switch i := n.index(f.Name); {
		case i >= 0:
			err = checkFit(n.members[i].node, f.Type)
		case f.Name == unknownField:
			err = checkSame(unknownType, f.Type)
		case !slices.Contains(others, f.Name):
			err = fmt.Errorf("%s has no such field%s", n.name, suggest.Hint(f.Name, append(n.typ.FieldNames(), others...)))
		}
		if err != nil {
			return within(f.Name, err)
		}
	}
	for _, m := range n.members {
		if _, found := given.Index(m.name); m.required && !found {
			return fmt.Errorf("%s has no field %s, which %s requires", given, m.name, n.name)
		}
	}
	return nil
}
