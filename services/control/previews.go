package control

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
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
	encoded, _ := json.Marshal([]any{callerOf(ctx).name, action, chosen, values}) // plain values cannot fail
	return store.Checksum(encoded)
}

// previewEntries counts the open entries that are chosen, and notes which they are.
func (s *Service) previewEntries(ctx context.Context, request client.EntryPreview) (client.Previewed, error) {
	if err := RequireChoice(request.Select); err != nil {
		return client.Previewed{}, err
	}
	chosen := selectionOf(request.Select)
	chosen.TriesBelow = request.MaxTries
	filter, err := s.tagSelected(ctx, chosen)
	if err != nil {
		return client.Previewed{}, err
	}
	counts, err := s.Store.CountEntries(ctx, filter)
	if err != nil {
		return client.Previewed{}, err
	}
	if err := requireOneContext(counts); err != nil {
		return client.Previewed{}, err
	}
	shown := client.Previewed{ID: filter.Tag, Codes: map[string]int64{}}
	for _, count := range counts {
		shown.Codes[count.Code] += count.Entries
	}
	return shown, s.keepPreview(ctx, shown.ID, intentOf(ctx, request.For, request.Select))
}

// keepPreview records a preview, and drops those that have waited too long.
func (s *Service) keepPreview(ctx context.Context, id, intent string) error {
	err := previews.Change(ctx, s.Store, func(all map[string]pendingPreview) error {
		all[id] = pendingPreview{Intent: intent, Time: time.Now().UTC()}
		return nil
	})
	if err != nil {
		return fmt.Errorf("keep the preview: %w", err)
	}
	return s.dropPreviews(ctx, "", func(p pendingPreview) bool { return time.Since(p.Time) > previewLife })
}

// AsPreviewed calls act with a selection that is held to a preview: the one that it names,
// or else the caller's last of the same action and selection, if there is one. Once act has
// succeeded, that preview is used up.
func (s *Service) AsPreviewed(ctx context.Context, action client.Action, chosen client.Selection, act func(client.Selection) error) error {
	return s.asIntended(ctx, intentOf(ctx, action, chosen), action, chosen, act)
}

func (s *Service) asIntended(ctx context.Context, intent string, action client.Action, chosen client.Selection, act func(client.Selection) error) error {
	all, err := previews.Read(ctx, s.Store)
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
		return conflict("the preview %s has been acted on, or has expired; preview again", chosen.Previewed)
	}
	if err := act(chosen); err != nil {
		return err
	}
	var inUse string
	if action == client.ActionReplay {
		inUse = chosen.Previewed // by the runs, which go on after this request
	}
	return s.dropPreviews(ctx, inUse, func(p pendingPreview) bool { return p.Intent == used.Intent && !p.Time.After(used.Time) })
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
func (s *Service) dropPreviews(ctx context.Context, inUse string, matches func(pendingPreview) bool) error {
	var dropped map[string]pendingPreview
	err := previews.Change(ctx, s.Store, func(all map[string]pendingPreview) error {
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
		if err := s.Store.Untag(ctx, id); err != nil {
			return fmt.Errorf("drop the preview %s: %w", id, err)
		}
	}
	return nil
}

// tagSelected returns a filter by which the store alone finds the entries that are chosen
// now, for as long as they stay unchanged.
func (s *Service) tagSelected(ctx context.Context, chosen selection) (store.Filter, error) {
	tags := newTagger(s.Store)
	for entry, err := range s.selected(ctx, chosen) {
		if err != nil {
			return store.Filter{}, err
		}
		if err := tags.add(ctx, entry); err != nil {
			return store.Filter{}, err
		}
	}
	chosen.Tag = tags.tag
	return chosen.Filter, tags.flush(ctx)
}

// tagger gives entries one new tag, a page at a time.
type tagger struct {
	store   store.ECS
	tag     string
	pending []batch.Entry
}

func newTagger(to store.ECS) *tagger { return &tagger{store: to, tag: rand.Text()} }

func (t *tagger) add(ctx context.Context, entry batch.Entry) error {
	t.pending = append(t.pending, entry)
	if len(t.pending) < scanPage {
		return nil
	}
	return t.flush(ctx)
}

func (t *tagger) flush(ctx context.Context) error {
	err := t.store.Tag(ctx, t.pending, t.tag)
	t.pending = t.pending[:0]
	return err
}
