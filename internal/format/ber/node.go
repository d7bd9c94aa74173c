package ber

import (
	"slices"

	"github.com/weir/weir/internal/format/asn1"
	"github.com/weir/weir/pkg/udr"
)

// unknownField keeps, whole, the elements for which a type has no component. No name
// in a module can start as it does.
const unknownField = "_unknown"

var unknownType = udr.ListType(udr.BytesType)

// shape is how an element becomes a value.
type shape uint8

const (
	scalarShape    shape = iota
	wrapperShape         // an explicit tag round one element
	structureShape       // SEQUENCE or SET
	choiceShape
	listShape
	wholeShape // the element's own bytes, tag and all
)

// node is a type of a module, made ready for reading and writing.
type node struct {
	shape shape
	name  string
	typ   *udr.Type
	// tag is that of the element. A choice and a whole have none of their own.
	tag asn1.Tag
	// starts are the tags that the element is known to have. If wild, it may have any.
	starts []asn1.Tag
	wild   bool
	// unordered marks a SET or a SET OF.
	unordered bool
	extent    extent
	limits    limits

	scalar codec
	inner  *node // of a wrapper or a list
	*layout
}

// extent is how large a type is when it is written out, as it is with each record in ECS.
type extent struct{ fields, depth int }

func (n *node) accepts(tag asn1.Tag) bool { return n.wild || slices.Contains(n.starts, tag) }

// unwrapped returns n without its explicit tags.
func (n *node) unwrapped() *node {
	for n.shape == wrapperShape {
		n = n.inner
	}
	return n
}

// layout is the components of a structure or a choice. Their positions are those of
// the record's fields, and unknownField comes after them.
type layout struct {
	members []member
	// entries lead from tags to members, in the members' order.
	entries    []entry
	wilds      []int // the members that may have any tag
	defaults   []int // the members that have a default
	required   int
	extensible bool
	// positional marks a SEQUENCE, in which order tells members with one tag apart.
	positional bool
}

type member struct {
	name       string
	node       *node
	tags       []asn1.Tag // by which it is known
	required   bool
	initial    udr.Value // the default, or absent
	firstEntry int
}

// mayBeUnknown reports whether m may be there as an alternative that the module lacks.
func (m member) mayBeUnknown() bool { return m.node.shape == choiceShape && m.node.extensible }

// isOptionalField is true of every record, since each new record would otherwise
// allocate blank ones for its required fields. The decoder still requires them.
func (m member) isOptionalField() bool {
	return m.initial.IsAbsent() && (!m.required || m.node.typ.Kind() == udr.KindRecord)
}

// giveUp makes m a member that an element with this tag is not taken for.
func (m *member) giveUp(tag asn1.Tag) {
	m.tags = slices.DeleteFunc(slices.Clone(m.tags), func(own asn1.Tag) bool { return own == tag })
	m.required, m.initial = false, udr.Value{}
}

type entry struct {
	tag    asn1.Tag
	member int
}

func (l *layout) add(m member) {
	i := len(l.members)
	m.firstEntry = len(l.entries)
	l.members = append(l.members, m)
	for _, tag := range m.tags {
		l.entries = append(l.entries, entry{tag, i})
	}
	if m.node.wild {
		l.wilds = append(l.wilds, i)
	}
	if m.required {
		l.required++
	}
	if !m.initial.IsAbsent() {
		l.defaults = append(l.defaults, i)
	}
}

func (l *layout) index(name string) int {
	return slices.IndexFunc(l.members, func(m member) bool { return m.name == name })
}

// find returns the member that an element with this tag is, or -1. next is the member
// after the last one found. One that is out of order is found too, as vendors write them.
func (l *layout) find(tag asn1.Tag, next int) int {
	found, start := -1, len(l.entries)
	if next < len(l.members) {
		start = l.members[next].firstEntry
	}
	for _, e := range l.entries[start:] {
		if e.tag == tag {
			found = e.member
			break
		}
	}
	if l.positional {
		for _, i := range l.wilds {
			if next <= i && l.members[i].required && (found < 0 || i < found) {
				return i
			}
		}
	}
	if found >= 0 {
		return found
	}
	// Universal tags repeat, so one that is behind us is an extension's.
	if !l.positional || !l.extensible || tag.Class() != asn1.Universal {
		for _, e := range l.entries[:start] {
			if e.tag == tag {
				return e.member
			}
		}
	}
	return l.onlyWild(next)
}

// onlyWild returns the one member left that may have any tag. Between two it does not guess.
func (l *layout) onlyWild(next int) int {
	candidates := l.wilds
	for l.positional && len(candidates) > 0 && candidates[0] < next {
		candidates = candidates[1:]
	}
	if len(candidates) != 1 {
		return -1
	}
	return candidates[0]
}
