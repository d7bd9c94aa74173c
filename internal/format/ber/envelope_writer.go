package ber

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/pkg/udr"
)

func (e *envelope) checkWritable() error {
	if e.count != nil && e.precedesList(e.count) {
		return fmt.Errorf("%s comes before the records that it counts", e.count)
	}
	for _, id := range slices.Sorted(maps.Keys(e.byID)) {
		p := e.byID[id]
		if p.role != onTheWay || p.node.shape != structureShape {
			continue
		}
		for i, m := range p.node.members {
			if m.required && (i >= len(p.children) || p.children[i] == nil) {
				return fmt.Errorf("the module requires %s.%s, which is neither carried nor the count", p, m.name)
			}
		}
	}
	return nil
}

// write returns what stands before the list's items and what stands after them. The
// elements round the items have indefinite lengths, so no file is held in memory.
func (e *envelope) write(carried []udr.Value, count int64, others map[*place]udr.Value) (opening, closing []byte, err error) {
	w := envelopeWriter{envelope: e, values: others}
	w.values[e.count] = udr.IntValue(count)
	for i, p := range e.carried {
		w.values[p] = carried[i]
	}
	whole, err := w.appendPlace(nil, e.root)
	if err != nil {
		return nil, nil, err
	}
	return whole[:w.itemsAt], whole[w.itemsAt:], nil
}

type envelopeWriter struct {
	*envelope
	values  map[*place]udr.Value
	itemsAt int
}

func (w *envelopeWriter) appendPlace(dst []byte, p *place) (_ []byte, err error) {
	switch v, isValue := w.values[p]; {
	case isValue && v.IsAbsent():
		return dst, nil
	case isValue:
		if dst, err = appendValue(dst, p.node, v); err != nil {
			return dst, within(p.String(), err)
		}
		return dst, nil
	case p.node.shape == choiceShape:
		return w.appendChildren(dst, p)
	}
	start := len(dst)
	dst = appendTag(dst, p.node.tag, true)
	if w.holdsList(p) {
		dst = append(dst, 0x80)
		if p == w.list {
			w.itemsAt = len(dst)
		}
		dst, err = w.appendChildren(dst, p)
		return append(dst, endOfContents...), err
	}
	contents := len(dst)
	if dst, err = w.appendChildren(dst, p); len(dst) == contents {
		return dst[:start], err
	}
	return insertLength(dst, contents), err
}

// appendChildren writes nothing if no child has a value, and otherwise needs those that are required.
func (w *envelopeWriter) appendChildren(dst []byte, p *place) (_ []byte, err error) {
	start := len(dst)
	var missing *place
	for _, child := range p.children {
		if child == nil {
			continue
		}
		before := len(dst)
		if dst, err = w.appendPlace(dst, child); err != nil {
			return dst, err
		}
		if len(dst) == before && child.member().required {
			missing = child
		}
	}
	if missing != nil && len(dst) > start {
		return dst, fmt.Errorf("%s is absent, but the module requires it", missing)
	}
	return dst, nil
}
