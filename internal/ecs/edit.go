package ecs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

const maxSamples = 20

func newChange(ctx context.Context, action, detail string) store.Change {
	return store.Change{Time: time.Now().UTC(), User: journal.User(ctx), Action: action, Detail: detail}
}

func newRevision() int64 { return rand.Int64N(1<<62) + 1 }

// Edit changes fields of the chosen records, or shows what that would change.
func (ed *Editor) Edit(ctx context.Context, e client.Edit) (edited client.Edited, err error) {
	if len(e.Set)+len(e.Unset) == 0 {
		return client.Edited{}, refusal.Invalid("name a field to set or to unset")
	}
	if err := RequireChoice(e.Select); err != nil {
		return client.Edited{}, err
	}
	if e.Preview {
		return ed.previewEdit(ctx, e)
	}
	err = ed.withPreview(ctx, editIntent(ctx, e), client.ActionEdit, e.Select, func(chosen client.Selection) (err error) {
		e.Select = chosen
		edited, err = ed.applyEdit(ctx, e)
		return err
	})
	return edited, err
}

func editIntent(ctx context.Context, e client.Edit) string {
	values := slices.Clone(e.Unset)
	for name, value := range e.Set {
		values = append(values, name+"="+value)
	}
	slices.Sort(values)
	return intentOf(ctx, client.ActionEdit, e.Select, values...)
}

func recordsOf(choice client.Selection) selection {
	chosen := selectionOf(choice)
	chosen.Kinds = []batch.EntryKind{batch.RecordEntry}
	chosen.WithData = true
	return chosen
}

func keepNone(_ context.Context, some []store.Revision) (int64, error) { return int64(len(some)), nil }

func (ed *Editor) previewEdit(ctx context.Context, e client.Edit) (client.Edited, error) {
	chosen := recordsOf(e.Select)
	shown, err := ed.tagSelected(ctx, chosen)
	if err != nil {
		return client.Edited{}, err
	}
	edited, matched, err := ed.editEach(ctx, selection{Filter: shown}, e, keepNone)
	if err != nil {
		return client.Edited{}, errors.Join(err, ed.Store.Untag(ctx, shown.Tag))
	}
	if err := ed.freeCounted(ctx, matched, toPreview); err != nil {
		return client.Edited{}, errors.Join(err, ed.Store.Untag(ctx, shown.Tag))
	}
	edited.Previewed = shown.Tag
	return edited, ed.keepPreview(ctx, shown.Tag, editIntent(ctx, e))
}

// applyEdit goes through the selection twice, so that a value which some record cannot take
// is refused before any has changed.
func (ed *Editor) applyEdit(ctx context.Context, e client.Edit) (client.Edited, error) {
	chosen := recordsOf(e.Select)
	edited, matched, err := ed.editEach(ctx, chosen, e, keepNone)
	if err != nil {
		return edited, err
	}
	left, err := ed.countUnshown(ctx, chosen, edited.Matched)
	if err != nil {
		return edited, err
	}
	if edited.Changed == 0 {
		edited.Left = left
		return edited, ed.freeCounted(ctx, matched, toPreview)
	}
	if err := ed.freeCounted(ctx, matched, toChange); err != nil {
		return edited, err
	}
	if edited, _, err = ed.editEach(ctx, chosen, e, ed.Store.Revise); err != nil {
		return edited, err
	}
	edited.Left = left
	fields := slices.Concat(slices.Sorted(maps.Keys(e.Set)), e.Unset)
	return edited, journal.Change(ctx, ed.Store, journal.About{}, "edited %s in %d entries", strings.Join(fields, ", "), edited.Changed)
}

// countUnshown counts the entries that only a preview keeps out of a selection, of which shown are in it.
func (ed *Editor) countUnshown(ctx context.Context, chosen selection, shown int64) (int64, error) {
	if chosen.Tag == "" {
		return 0, nil
	}
	chosen.Tag = ""
	var all int64
	for _, err := range ed.selected(ctx, chosen) {
		if err != nil {
			return 0, err
		}
		all++
	}
	return max(all-shown, 0), nil
}

// editEach also counts the records that match, by their scope and the replay that has them.
func (ed *Editor) editEach(ctx context.Context, chosen selection, e client.Edit, keep func(context.Context, []store.Revision) (int64, error)) (client.Edited, []store.Count, error) {
	edited := client.Edited{Samples: []client.Happening{}}
	var records codec.Decoder
	var pending []store.Revision
	var matched []store.Count
	flush := func() error {
		changed, err := keep(ctx, pending)
		edited.Changed += changed
		pending = nil
		return err
	}
	for entry, err := range ed.selected(ctx, chosen) {
		if err != nil {
			return edited, nil, err
		}
		record, err := readRecord(ctx, ed.Store, &records, entry)
		if err != nil {
			return edited, nil, err
		}
		detail, err := apply(record, e)
		if err != nil {
			return edited, nil, refusal.Invalid("entry %d: %v", entry.ID, err)
		}
		matched = countIn(matched, entry)
		edited.Matched++
		if detail == "" {
			continue
		}
		change := newChange(ctx, "edited", detail)
		if len(edited.Samples) < maxSamples {
			edited.Samples = append(edited.Samples, client.Happening{Time: change.Time, Entry: entry.ID, Action: change.Action, User: change.User, Detail: detail})
		}
		entry.Data = codec.Append(nil, record)
		entry.Size = int64(len(entry.Data))
		pending = append(pending, store.Revision{Entry: entry, Next: newRevision(), Parts: 1, Change: change})
		if len(pending) == scanPage {
			if err := flush(); err != nil {
				return edited, nil, err
			}
		}
	}
	err := flush()
	return edited, matched, err
}

func countIn(counts []store.Count, entry batch.Entry) []store.Count {
	i := slices.IndexFunc(counts, func(c store.Count) bool { return c.Scope == entry.Scope && c.BoundTo == entry.BoundTo })
	if i < 0 {
		i = len(counts)
		counts = append(counts, store.Count{Scope: entry.Scope, BoundTo: entry.BoundTo})
	}
	counts[i].Entries++
	return counts
}

// apply edits a record, and says what has changed.
func apply(record *udr.Record, e client.Edit) (string, error) {
	var changes []string
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(e.Set)), e.Unset) {
		path, err := findField(record.Type(), name)
		var value udr.Value
		if text, sets := e.Set[name]; sets {
			_, value, err = parseField(record.Type(), name, text)
		}
		if err != nil {
			return "", err
		}
		if was := path.Get(record); !was.Equal(value) {
			changes = append(changes, fmt.Sprintf("%s: %q -> %q", name, was, value))
			if err := record.Set(name, value); err != nil {
				return "", err
			}
		}
	}
	return strings.Join(changes, "; "), nil
}
