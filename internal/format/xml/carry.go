package xml

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/xmlpush"
)

// Limits on what is kept from the elements before a record.
const (
	maxKeptTexts = 10_000
	maxKeptBytes = 1 << 20
)

// keptText is a text that came before the records that it is carried into.
type keptText struct {
	Field string `json:"field"`
	// Owner is the offset of the ancestor that it is in.
	Owner int64  `json:"owner"`
	Text  []byte `json:"text"`
}

func (r *reader) collectCarried(found []occurrence, f *field, record *xmlpush.Element) []occurrence {
	owner := record.Parent
	for owner != nil && !f.from.Selects(owner.Name) {
		owner = owner.Parent
	}
	if owner == nil {
		return found
	}
	if !f.isKept() {
		return collect(found, f, owner, nil)
	}
	for _, kept := range r.Kept {
		if kept.Owner == owner.Offset && kept.Field == f.Name {
			found = append(found, occurrence{text: string(kept.Text)})
		}
	}
	return found
}

// keep remembers the texts that e holds for the records after it.
func (r *reader) keep(e *xmlpush.Element) error {
	failf := func(message string, args ...any) error {
		return &format.SourceError{Line: e.Line(), Offset: e.Offset, Message: e.Path() + ": " + fmt.Sprintf(message, args...)}
	}
	if findWithin(e, r.record) != nil {
		return failf("it is carried down, but holds records itself; start the path from it with from")
	}
	r.Kept = slices.DeleteFunc(r.Kept, func(kept keptText) bool { return !isWithin(e, kept.Owner) })
	for _, f := range r.fields {
		if !f.isKept() || !f.carriedPath().Selects(e) {
			continue
		}
		owner := e
		for range f.steps {
			owner = owner.Parent
		}
		for _, one := range collect(nil, f, e, nil) {
			if r.RecordsEnd > owner.Offset {
				return failf("it comes after records that %s is carried into", f.Name)
			}
			if f.hasStructure(one) {
				return failf("%v", errStructure)
			}
			r.Kept = append(r.Kept, keptText{f.Name, owner.Offset, []byte(one.text)})
		}
	}
	size := 0
	for _, kept := range r.Kept {
		size += len(kept.Text)
	}
	if size > maxKeptBytes || len(r.Kept) > maxKeptTexts {
		return failf("more than the limit of %d texts or %d MiB is carried down", maxKeptTexts, maxKeptBytes>>20)
	}
	return nil
}

// findWithin returns the first element within e that p selects, or nil.
func findWithin(e *xmlpush.Element, p xmlpush.Path) *xmlpush.Element {
	for child := range e.Children() {
		if p.Selects(child) {
			return child
		}
		if inner := findWithin(child, p); inner != nil {
			return inner
		}
	}
	return nil
}

func isWithin(e *xmlpush.Element, ancestorOffset int64) bool {
	for e != nil && e.Offset != ancestorOffset {
		e = e.Parent
	}
	return e != nil
}
