package plan

import (
	"slices"

	"github.com/weir/weir/pkg/udr"
)

// TypeOwner is an agent that brings the types of the records that it takes, as from an ASN.1 module.
type TypeOwner interface {
	OwnTypes() []*udr.Type
}

// TypeBorrower is an agent that makes records of any type that it can name. It sees those of the owners after it.
type TypeBorrower interface {
	BorrowsTypes()
}

// outSuffix follows the name of an owner's type if the workflow has a different one of that name.
const outSuffix = "Out"

// lendTypes comes before a node is configured. What is lent joins the plan's types only if it is routed.
func (p *Plan) lendTypes(n *Node) {
	if !is[TypeBorrower](n.First) {
		return
	}
	var owned []*udr.Type
	for _, later := range p.Nodes {
		if owner, owns := later.First.(TypeOwner); owns && later.Follows(n) {
			owned = append(owned, owner.OwnTypes()...)
		}
	}
	if owned == nil {
		return
	}
	l := loan{new(udr.Registry), map[*udr.Type]*udr.Type{}}
	for _, name := range p.types.Names() {
		known, _ := p.types.Find(name)
		_ = l.types.Add(known) // no two have one name
	}
	for _, t := range owned {
		l.lend(t)
	}
	n.types = l.types
}

type loan struct {
	types *udr.Registry
	lent  map[*udr.Type]*udr.Type
}

// lend returns the type that stands for t. A known one with its name and fields does, so that
// where one module describes both input and output, values pass from one to the other.
func (l loan) lend(t *udr.Type) *udr.Type {
	switch {
	case t.Kind() == udr.KindList:
		if item := l.lend(t.Elem()); item != t.Elem() {
			return udr.ListType(item)
		}
	case t.Kind() == udr.KindRecord:
		if l.lent[t] == nil {
			l.lent[t] = l.lendRecord(t)
		}
		return l.lent[t]
	}
	return t
}

func (l loan) lendRecord(t *udr.Type) *udr.Type {
	fields := slices.Clone(t.Fields())
	for i := range fields {
		fields[i].Type = l.lend(fields[i].Type)
	}
	name := t.String()
	for known, taken := l.types.Find(name); taken; known, taken = l.types.Find(name) {
		if slices.EqualFunc(known.Fields(), fields, isSameField) {
			return known
		}
		name += outSuffix
	}
	if name != t.String() || !slices.EqualFunc(t.Fields(), fields, isSameField) {
		t, _ = udr.RecordType(name, fields...) // the fields are those of a sound type
	}
	_ = l.types.Add(t) // its name is free, and its fields' types are there
	return t
}

func isSameField(a, b udr.Field) bool {
	return a.Name == b.Name && a.Optional == b.Optional && a.ReadOnly == b.ReadOnly && isSameType(a.Type, b.Type)
}

func isSameType(a, b *udr.Type) bool {
	if a.Kind() == udr.KindList && b.Kind() == udr.KindList {
		return isSameType(a.Elem(), b.Elem())
	}
	return a == b
}
