package trail

import (
	"cmp"
	"strings"

	"github.com/weir/weir/internal/record/standin"
)

// Replace returns a page with a stand-in for an identifier in its sources, aggregates' keys and trace keys,
// and whether it was there. The page has no number.
func Replace(notes []byte, r *standin.Replacer, keys KeyChange) (_ Page, found bool, _ error) {
	w := new(Writer)
	for was, err := range Notes(notes) {
		if err != nil {
			return Page{}, false, err
		}
		note := was
		note.Origin.Source = r.Text(note.Origin.Source)
		note.Origin.TraceKey = keys.Of(note.Origin.TraceKey)
		if note.Kind < judged {
			note.Detail = r.Text(note.Detail)
		}
		found = found || note != was
		// Add might begin a second page.
		w.encode(note.Kind, note.Agent, &note.Origin, note.Nth, note.Detail)
		w.last.Origin = note.Origin
	}
	if !found {
		return Page{}, false, nil
	}
	return Page{Filter: newFilter(w.keys), Notes: w.notes}, true, nil
}

// KeyChange holds what the trace keys become that have an identifier.
type KeyChange map[uint64]uint64

// ReplacedKeys returns that of the identifier alone, without a plus and with one.
func ReplacedKeys(r *standin.Replacer) KeyChange {
	return KeyChange{Key(r.Identifier()): Key(r.StandIn), Key("+" + r.Identifier()): Key(r.StandIn)}
}

// Add takes in a text with the stand-in, such as tel:erasedK3PQ7A, which may be a key. It reports whether that is new.
func (c KeyChange) Add(r *standin.Replacer, text string) bool {
	was := Key(strings.ReplaceAll(text, r.StandIn, r.Identifier()))
	if c[was] != 0 {
		return false
	}
	c[was] = Key(text)
	return true
}

// Of returns what a trace key becomes.
func (c KeyChange) Of(key uint64) uint64 { return cmp.Or(c[key], key) }
