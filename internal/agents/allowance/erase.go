package allowance

import (
	"bytes"
	"slices"

	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/internal/record/standin"
)

// Erasing returns the layout of an allowance's accounts and partials.
func Erasing(r *standin.Replacer) standin.Layout { return &erasing{Replacer: r} }

type erasing struct {
	*standin.Replacer
	common common
	// waits means that a record with the identifier has not had its share yet.
	waits bool
}

func (e *erasing) Obstacle() string {
	if e.waits {
		return "records with the value have not had their share of the allowance, and a stand-in has no grant; run the workflow"
	}
	return ""
}

func (e *erasing) Replace(kept *standin.Kept) bool {
	switch {
	case kept.Key == "":
		return isAccount(kept.Data) && e.common.read(kept.Data) == nil
	case isPageKey(kept.Key):
		_, err := decodePage(kept.Data)
		return err == nil
	case isAccount(kept.Data):
		return e.replaceAccount(kept)
	}
	return e.notePartial(kept.Key, kept.Data)
}

// notePartial reports whether it is one.
func (e *erasing) notePartial(key string, partial []byte) bool {
	in := packed.NewReader(partial)
	holds := e.Text(key) != key
	for in.More() {
		var m move
		m.read(&in, nil)
		values, err := e.Values(e.common.types[m.record.typeID], m.record.values)
		holds = holds || err != nil || !bytes.Equal(values, m.record.values)
	}
	if in.Err() != nil {
		return false
	}
	e.waits = e.waits || holds
	return true
}

func (e *erasing) replaceAccount(kept *standin.Kept) bool {
	c, err := decodeAccount(kept.Data)
	if err != nil {
		return false
	}
	for _, partial := range c.waiting {
		e.notePartial(kept.Key, partial)
	}
	if c.key, err = e.Key(c.key); err != nil {
		return false
	}
	for _, w := range slices.Concat(c.windows, c.retired) {
		if w.model.values, err = e.Values(e.common.types[w.model.typeID], w.model.values); err != nil {
			return false
		}
	}
	kept.Data = c.encode(nil)

	name := e.Text(kept.Key)
	if name == kept.Key {
		return true
	}
	kept.Moved = map[string]string{}
	for _, p := range c.pages {
		kept.Moved[pageKey(kept.Key, p.number)] = pageKey(name, p.number)
	}
	kept.Key = name
	// No table knows the stand-in, so another look at its top-ups would take them back.
	kept.Due = kept.Due.AddDate(500, 0, 0)
	return true
}
