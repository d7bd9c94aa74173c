package ecs

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// previewLife is how long a preview waits for its action.
const previewLife = 7 * 24 * time.Hour

// previews holds those that have not been acted on, by their IDs. An ID is also the tag of
// the entries that the preview has shown.
const previews = store.Catalog[pendingPreview]("previews")

type pendingPreview struct {
	// Intent is who has previewed which action on which selection.
	Intent string    `json:"intent"`
	Time   time.Time `json:"time"`
}

// intentOf is the same for a preview and for the request that carries it out. values are those of an edit.
func intentOf(ctx context.Context, action client.Action, chosen client.Selection, values ...string) string {
	// An age such as 12h is another time in each request.
	chosen.From = time.Time{}
	chosen.To = time.Time{}
	chosen.Previewed = ""
	chosen.IDs = slices.Sorted(slices.Values(chosen.IDs))
	chosen.Where = slices.Sorted(slices.Values(chosen.Where))
	encoded, _ := json.Marshal([]any{journal.User(ctx), action, chosen, values}) // plain values cannot fail
	return store.Checksum(encoded)
}

// Preview counts the open entries that are chosen, and notes which they are.
func (ed *Editor) Preview(ctx context.Context, request client.EntryPreview) (client.Previewed, error) {
	if err := RequireChoice(request.Select); err != nil {
		return client.Previewed{}, err
	}
	chosen := selectionOf(request.Select)
	chosen.TriesBelow = request.MaxTries
	filter, err := ed.tagSelected(ctx, chosen)
	if err != nil {
		return client.Previewed{}, err
	}
	counts, err := ed.Store.CountEntries(ctx, filter)
	if err != nil {
		return client.Previewed{}, fmt.Errorf("count the entries: %w", err)
	}
	if err := requireOneContext(counts); err != nil {
		return client.Previewed{}, errors.Join(err, ed.Store.Untag(ctx, filter.Tag))
	}
	shown := client.Previewed{ID: filter.Tag, Codes: map[string]int64{}}
	for _, count := range counts {
		shown.Codes[count.Code] += count.Entries
	}
	return shown, ed.keepPreview(ctx, shown.ID, intentOf(ctx, request.For, request.Select))
}

// keepPreview records a preview, and drops those that have waited too long.
func (ed *Editor) keepPreview(ctx context.Context, id, intent string) error {
	err := previews.Change(ctx, ed.Store, func(all map[string]pendingPreview) error {
		all[id] = pendingPreview{Intent: intent, Time: time.Now().UTC()}
		return nil
	})
	if err != nil {
		return fmt.Errorf("keep the preview: %w", err)
	}
	return ed.dropPreviews(ctx, "", func(p pendingPreview) bool { return time.Since(p.Time) > previewLife })
}

// withPreview calls act with a selection that is limited to a preview: the one that it names,
// or else the last with the same intent, if there is one. Once act has succeeded, that preview is used up.
func (ed *Editor) withPreview(ctx context.Context, intent string, action client.Action, chosen client.Selection, act func(client.Selection) error) error {
	all, err := previews.Read(ctx, ed.Store)
	if err != nil {
		return fmt.Errorf("read the previews: %w", err)
	}
	if chosen.Previewed == "" {
		chosen.Previewed = lastPreview(all, intent)
	}
	if chosen.Previewed == "" {
		return act(chosen)
	}
	used, found := all[chosen.Previewed]
	if !found {
		return refusal.Conflict("the preview %s has been acted on, or has expired; preview again", chosen.Previewed)
	}
	if err := act(chosen); err != nil {
		return err
	}
	var inUse string
	if action == client.ActionReplay {
		inUse = chosen.Previewed // by the runs, which go on after this request
	}
	return ed.dropPreviews(ctx, inUse, func(p pendingPreview) bool { return p.Intent == used.Intent && !p.Time.After(used.Time) })
}

func lastPreview(all map[string]pendingPreview, intent string) (last string) {
	for id, p := range all {
		if p.Intent == intent && p.Time.After(all[last].Time) {
			last = id
		}
	}
	return last
}

// dropPreviews forgets the previews that match, and removes their tags but for inUse.
func (ed *Editor) dropPreviews(ctx context.Context, inUse string, matches func(pendingPreview) bool) error {
	var dropped map[string]pendingPreview
	err := previews.Change(ctx, ed.Store, func(all map[string]pendingPreview) error {
		dropped = maps.Clone(all)
		maps.DeleteFunc(dropped, func(_ string, p pendingPreview) bool { return !matches(p) })
		for id := range dropped {
			delete(all, id)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("drop previews: %w", err)
	}
	delete(dropped, inUse)
	for id := range dropped {
		if err := ed.Store.Untag(ctx, id); err != nil {
			return fmt.Errorf("drop the preview %s: %w", id, err)
		}
	}
	return nil
}

// tagSelected gives the entries that are chosen now a new tag. It returns a filter by which
// the store alone finds them, for as long as they stay unchanged.
func (ed *Editor) tagSelected(ctx context.Context, chosen selection) (store.Filter, error) {
	tagged := chosen.Filter
	tagged.Tag = rand.Text()
	var pending []batch.Entry
	for entry, err := range ed.selected(ctx, chosen) {
		if err != nil {
			return tagged, err
		}
		pending = append(pending, entry)
		if len(pending) == scanPage {
			if err := ed.Store.Tag(ctx, pending, tagged.Tag); err != nil {
				return tagged, fmt.Errorf("tag the entries: %w", err)
			}
			pending = pending[:0]
		}
	}
	return tagged, ed.Store.Tag(ctx, pending, tagged.Tag)
}

// pin returns a filter by which the store alone finds the open entries that are chosen.
func (ed *Editor) pin(ctx context.Context, choice client.Selection) (store.Filter, error) {
	chosen := selectionOf(choice)
	if err := RequireChoice(choice); err != nil || len(chosen.where) == 0 {
		return chosen.Filter, err
	}
	return ed.tagSelected(ctx, chosen)
}
