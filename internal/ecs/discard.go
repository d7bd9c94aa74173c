package ecs

import (
	"context"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// sendersCodes are those of the entries that a receiver may have.
var sendersCodes = []string{batch.CodeRefused, batch.CodeMaybeSent}

// Discard gives up the chosen entries, and returns how many they were.
func (ed *Editor) Discard(ctx context.Context, d client.Discard) (discarded int64, err error) {
	if strings.TrimSpace(d.Reason) == "" {
		return 0, refusal.Invalid("a discard needs a reason")
	}
	err = ed.withPreview(ctx, intentOf(ctx, client.ActionDiscard, d.Select), client.ActionDiscard, d.Select, func(chosen client.Selection) error {
		filter, err := ed.pin(ctx, chosen)
		if err != nil {
			return err
		}
		parts := []store.Filter{filter}
		if !d.Force {
			if parts, err = ed.pinUnsent(ctx, filter); err != nil {
				return err
			}
		}
		if err := ed.free(ctx, filter, toChange); err != nil {
			return err
		}
		for _, part := range parts {
			count, err := ed.Store.Discard(ctx, part, newChange(ctx, "discarded", d.Reason))
			discarded += count
			if err != nil {
				return err
			}
		}
		if discarded == 0 {
			return nil
		}
		return journal.Change(ctx, ed.Store, journal.About{}, "discarded %d entries: %s", discarded, d.Reason)
	})
	return discarded, err
}

// pinUnsent checks that no receiver may have a chosen entry. The filters that it returns
// have all that were checked, and pass over what a sender rejects from now on.
func (ed *Editor) pinUnsent(ctx context.Context, chosen store.Filter) ([]store.Filter, error) {
	others := chosen
	others.ExceptCodes = sendersCodes
	parts := []store.Filter{others}
	if chosen.Code == "" || chosen.Code == batch.CodeRefused {
		refused := chosen
		refused.Code = batch.CodeRefused
		tagged, err := ed.tagSelected(ctx, selection{Filter: refused})
		if err != nil {
			return nil, err
		}
		parts = append(parts, tagged)
	}
	return parts, ed.refuseMaybeSent(ctx, chosen)
}

// refuseMaybeSent keeps a record that may be billed from being counted as never delivered.
func (ed *Editor) refuseMaybeSent(ctx context.Context, chosen store.Filter) error {
	for _, code := range sendersCodes {
		if chosen.Code != "" && chosen.Code != code {
			continue
		}
		filter := chosen
		filter.Code = code
		for entry, err := range ed.selected(ctx, selection{Filter: filter}) {
			if err != nil {
				return err
			}
			if engine.MayBeSent(entry) {
				return refusal.Conflict("the receiver of %s may have entry %d, so nothing was discarded; look it up there. If it is there, replay it with --received, "+
					"or weir find and re-rates will lack it. If not, replay it with --force to send it, or discard it with --force", entry.Agent, entry.ID)
			}
		}
	}
	return nil
}
