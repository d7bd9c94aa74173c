package ber

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/asn1"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/pkg/udr"
)

// envelopeState is how far a reader is within one value.
type envelopeState struct {
	Open []level `json:"open,omitempty"`
	// Kept has the elements that are carried or counted, by the ID of their place.
	Kept map[string][]byte `json:"kept,omitempty"`
	// Listed means that the list has begun.
	Listed bool `json:"listed,omitempty"`
	// Stranger describes the first element that the module has no field for.
	Stranger string `json:"stranger,omitempty"`
}

// level is a constructed element that the reader is within.
type level struct {
	ID string `json:"id"`
	// End is the offset after its contents, or indefinite.
	End int64 `json:"end"`
	// Next is the member after the last one found.
	Next int `json:"next,omitempty"`

	place *place
}

// restoreEnvelope reads what was kept again, so that a replay sees it under the present settings.
func (r *reader) restoreEnvelope() error {
	for i, open := range r.Envelope.Open {
		p := r.envelope.byID[open.ID]
		if !r.replaying && (p == nil || p.role != onTheWay && p.role != theList) {
			return fmt.Errorf("reading stopped within %s, which the format no longer leads through", open.ID)
		}
		r.Envelope.Open[i].place = p
	}
	r.carried = make([]udr.Value, len(r.envelope.carried))
	for i, p := range r.envelope.carried {
		var err error
		if r.carried[i], err = r.keptValue(p); err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
	}
	return nil
}

// keptValue returns the value that was found at p, or else its default.
func (r *reader) keptValue(p *place) (udr.Value, error) {
	kept, found := r.Envelope.Kept[p.id]
	if !found {
		return p.member().initial, nil
	}
	e, err := cutElement(string(kept))
	if err != nil {
		return udr.Value{}, err
	}
	return r.values.decode(p.node, e, new(arena.Arena)) // which outlives the block
}

// seekItem goes to the next item of the list, in this value or a later one.
func (r *reader) seekItem() error {
	for {
		open := r.Envelope.Open
		if len(open) == 0 {
			if err := r.enterValue(); err != nil {
				return err
			}
			continue
		}
		inner := &open[len(open)-1]
		if left, err := r.leave(inner); err != nil {
			return err
		} else if left {
			continue
		}
		h, err := r.in.header(inner.ID)
		if err == nil {
			err = r.checkRoom(int64(h.size) + max(h.length, 0))
		}
		if err == nil && inner.place.role != theList {
			err = r.visitMember(inner, h)
		}
		if err != nil || inner.place.role == theList {
			return err
		}
	}
}

// checkRoom fails if the next size bytes pass the end of an element round them.
func (r *reader) checkRoom(size int64) error {
	for _, open := range slices.Backward(r.Envelope.Open) {
		if open.End == indefinite {
			continue
		}
		if r.in.Offset()+size > open.End {
			return r.in.failf("an element overruns %s, which ends at offset %d", open.place, open.End)
		}
		break
	}
	return nil
}

func (r *reader) enterValue() error {
	root := r.envelope.root
	if err := r.seekValue(root.node); err != nil {
		return err
	}
	h, err := r.in.header(root.id)
	if err != nil {
		return err
	}
	if !root.node.accepts(h.tag) {
		return r.in.failf("expected the tag %v of %s, not %s; check type and file_header", formatTags(root.node), root, h.tag)
	}
	r.Envelope, r.Records = envelopeState{Kept: map[string][]byte{}}, 0
	if err := r.restoreEnvelope(); err != nil {
		return err
	}
	return r.visit(root, h)
}

// leave closes the innermost level if its contents end here.
func (r *reader) leave(inner *level) (left bool, err error) {
	if inner.End == indefinite {
		if err := r.in.need(len(endOfContents), inner.ID); err != nil || !strings.HasPrefix(r.in.Window(), endOfContents) {
			return false, err
		}
		r.in.Advance(len(endOfContents))
	} else if r.in.Offset() != inner.End {
		return false, nil
	}
	r.Envelope.Open = r.Envelope.Open[:len(r.Envelope.Open)-1]
	if len(r.Envelope.Open) == 0 {
		return true, r.checkValue()
	}
	return true, nil
}

func (r *reader) visitMember(inner *level, h header) error {
	p := inner.place
	if p.node.shape == wrapperShape {
		return r.visit(p.children[0], h)
	}
	child, i := r.childOf(p, h.tag, inner.Next)
	depth := len(r.Envelope.Open)
	err := r.visit(child, h)
	if err == nil && i >= 0 {
		r.Envelope.Open[depth-1].Next = i + 1
	}
	return err
}

// childOf returns the member of p that has the tag, and its place if it has one.
func (r *reader) childOf(p *place, tag asn1.Tag, next int) (*place, int) {
	i := p.node.find(tag, next)
	if i < 0 && r.Envelope.Stranger == "" {
		r.Envelope.Stranger = fmt.Sprintf("%s has the unknown tag %s at offset %d", p, tag, r.in.Offset())
	}
	if i < 0 || i >= len(p.children) {
		return nil, i
	}
	return p.children[i], i
}

// visit enters, keeps or passes over the element that h starts. p is nil if that is of no interest.
func (r *reader) visit(p *place, h header) error {
	for p != nil && p.role == onTheWay && p.node.shape == choiceShape {
		p, _ = r.childOf(p, h.tag, 0)
	}
	if p == nil || p.role == carriedValue || p.role == theCount {
		e, err := r.in.element("an element beside the list")
		if err == nil && p != nil {
			err = r.keep(p, e)
		}
		if err == nil {
			r.in.Advance(len(e.whole))
		}
		return err
	}
	if h.tag != p.node.tag || !h.constructed {
		return r.in.failf("expected %s, a constructed element with the tag %s", p, p.node.tag)
	}
	r.in.Advance(h.size)
	end := h.length
	if end != indefinite {
		end += r.in.Offset()
	}
	r.Envelope.Open = append(r.Envelope.Open, level{ID: p.id, End: end, place: p})
	r.Envelope.Listed = r.Envelope.Listed || p.role == theList
	return nil
}

func (r *reader) keep(p *place, e element) error {
	if _, kept := r.Envelope.Kept[p.id]; kept {
		return r.in.failf("%s comes twice", p)
	}
	if p.role == carriedValue && r.Envelope.Listed {
		return r.in.failf("%s comes after the records that it is carried into", p)
	}
	if r.Envelope.Kept == nil {
		r.Envelope.Kept = map[string][]byte{}
	}
	r.Envelope.Kept[p.id] = []byte(e.whole)
	v, err := r.keptValue(p)
	if err != nil {
		return &format.SourceError{Offset: r.in.Offset(), Message: describe(within(p.String(), err), r.in.Offset())}
	}
	if p.role == carriedValue {
		r.carried[slices.Index(r.envelope.carried, p)] = v
	}
	return nil
}

// checkValue looks, at the end of a value, for signs that records were missed.
func (r *reader) checkValue() error {
	var count udr.Value
	if p := r.envelope.count; p != nil {
		var err error
		if count, err = r.keptValue(p); err != nil {
			return err
		}
	}
	failure := &format.SourceError{Offset: r.in.Offset()}
	switch {
	case !r.Envelope.Listed && r.Envelope.Stranger != "":
		failure.Message = fmt.Sprintf("there is no %s, but %s; the module may be of another version", r.envelope.list, r.Envelope.Stranger)
	case r.envelope.count == nil || count.Int() == r.Records:
		return nil
	case count.IsAbsent():
		failure.Message = fmt.Sprintf("%s is missing, and should count %d records", r.envelope.count, r.Records)
	default:
		failure.Message = fmt.Sprintf("%s is %s, but there are %d records", r.envelope.count, count, r.Records)
	}
	return failure
}
