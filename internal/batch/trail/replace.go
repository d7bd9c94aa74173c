package trail

import "github.com/weir/weir/internal/record/standin"

// Replace returns a page with a stand-in for an identifier in its sources, aggregates' keys and trace keys,
// and whether it was there. The page has no number.
func Replace(notes []byte, r *standin.Replacer) (_ Page, found bool, _ error) {
	keys := ReplacedKeys(r)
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

// KeyChange is the trace keys of an identifier, without a plus and with one, and that of its stand-in.
type KeyChange struct{ bare, signed, now uint64 }

// ReplacedKeys returns that of a replacer.
func ReplacedKeys(r *standin.Replacer) KeyChange {
	return KeyChange{Key(r.Identifier()), Key("+" + r.Identifier()), Key(r.StandIn)}
}

// Of returns what a trace key becomes.
func (c KeyChange) Of(key uint64) uint64 {
	if key == c.bare || key == c.signed {
		return c.now
	}
	return key
}
