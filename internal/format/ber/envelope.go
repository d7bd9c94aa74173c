package ber

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/udr"
)

// role is what a place is to the records.
type role uint8

const (
	onTheWay role = iota // it leads to other places
	theList
	carriedValue
	theCount
	summarised
)

// place is an element of interest in the value round a list of records. The places
// are a tree, and whatever is not in it is passed over.
type place struct {
	// id is the path, with a slash for each explicit tag. It is stored.
	id   string
	node *node
	role role
	// children are by member. A wrapper has one.
	children []*place
	// route is the member taken at each level above.
	route []step
}

type step struct {
	from   *node
	member int
}

// envelope is the value round a list of records, such as TAP's transfer batch.
type envelope struct {
	root, list, count *place
	carried           []*place
	byID              map[string]*place
}

func newEnvelope(top *node) *envelope {
	root := &place{id: top.name, node: top}
	return &envelope{root: root, byID: map[string]*place{root.id: root}}
}

func (p *place) String() string { return strings.ReplaceAll(p.id, "/", "") }

// member returns the member that p is the value of.
func (p *place) member() member {
	last := p.route[len(p.route)-1]
	return last.from.members[last.member]
}

// child returns the place of member i of p, or of what the wrapper p holds.
func (e *envelope) child(p *place, i int) *place {
	if i >= len(p.children) {
		p.children = append(p.children, make([]*place, i+1-len(p.children))...)
	}
	if p.children[i] == nil {
		child := &place{id: p.id + "/", node: p.node.inner, route: p.route}
		if p.node.shape != wrapperShape {
			m := p.node.members[i]
			child = &place{id: p.id + "." + m.name, node: m.node, route: append(slices.Clip(p.route), step{p.node, i})}
		}
		p.children[i], e.byID[child.id] = child, child
	}
	return p.children[i]
}

func (e *envelope) unwrap(p *place) *place {
	for p.node.shape == wrapperShape {
		p = e.child(p, 0)
	}
	return p
}

// mark gives a role to the place at a dotted path. The path "." is the whole value.
func (e *envelope) mark(path string, as role) (*place, error) {
	p := e.root
	for name := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '.' }) {
		if p.role != onTheWay {
			break
		}
		p = e.unwrap(p)
		if p.node.layout == nil {
			return nil, fmt.Errorf("%s is a %s, and has no field %q", p, p.node.typ, name)
		}
		i := p.node.index(name)
		if i < 0 {
			return nil, fmt.Errorf("%s has no field %q%s", p, name, suggest.Hint(name, p.node.typ.FieldNames()[:len(p.node.members)]))
		}
		p = e.child(p, i)
	}
	if as == theList {
		p = e.unwrap(p)
	}
	if p.role != onTheWay || p.children != nil {
		return nil, fmt.Errorf("%s overlaps another path of the format file", p)
	}
	p.role = as
	return p, nil
}

func (e *envelope) setList(path string) (err error) {
	if e.list, err = e.mark(path, theList); err == nil && e.list.node.shape != listShape {
		return fmt.Errorf("%s is not a list, but a %s", e.list, e.list.node.typ)
	}
	return err
}

func (e *envelope) setCount(path string) (err error) {
	if e.count, err = e.mark(path, theCount); err == nil && e.count.node.typ != udr.IntType {
		return fmt.Errorf("%s is not an int, but a %s", e.count, e.count.node.typ)
	}
	return err
}

func (e *envelope) carry(path string) error {
	p, err := e.mark(path, carriedValue)
	if err != nil {
		return err
	}
	if !e.precedesList(p) {
		return fmt.Errorf("%s does not come before %s, so it is not known when a record is read", p, e.list)
	}
	e.carried = append(e.carried, p)
	return nil
}

func (e *envelope) precedesList(p *place) bool {
	for i, toList := range e.list.route {
		if i < len(p.route) && p.route[i] != toList {
			return toList.from.shape == structureShape && p.route[i].member < toList.member
		}
	}
	return false
}

// holdsList reports whether p is the list or lies round it.
func (e *envelope) holdsList(p *place) bool {
	return len(p.route) <= len(e.list.route) && slices.Equal(p.route, e.list.route[:len(p.route)])
}
