package usage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/store"
)

// lapse is what a scope's usage lacks.
type lapse struct {
	// From and Until span all the times at which it has kept none. Until is zero while it keeps none.
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Lost counts the rows that have been given up, and LostUntil is their latest commit.
	Lost      int       `json:"lost,omitempty"`
	LostUntil time.Time `json:"lost_until,omitzero"`
}

// lapses is by scope.
const lapses = store.Catalog[lapse]("usage-lapses")

// NoteKeeping notes whether a scope keeps its usage from now on.
func NoteKeeping(ctx context.Context, in store.Documents, scope batch.Scope, keeps bool, now time.Time) error {
	all, err := lapses.Read(ctx, in)
	if err != nil {
		return fmt.Errorf("read when usage was not kept: %w", err)
	}
	noted := all[string(scope)]
	hasLapsed := !noted.From.IsZero()
	wasKeeping := !hasLapsed || !noted.Until.IsZero()
	switch {
	case keeps == wasKeeping:
		return nil
	case keeps:
		noted.Until = now
	case hasLapsed:
		noted.Until = time.Time{}
	default:
		noted.From = now
	}
	return changeLapses(ctx, in, func(all map[string]lapse) { all[string(scope)] = noted })
}

// MoveLapse has what a scope's usage lacks follow it to another.
func MoveLapse(ctx context.Context, in store.Documents, from, to batch.Scope) error {
	return changeLapses(ctx, in, func(all map[string]lapse) {
		if noted, hasLapsed := all[string(from)]; hasLapsed {
			all[string(to)] = noted
			delete(all, string(from))
		}
	})
}

func changeLapses(ctx context.Context, in store.Documents, change func(map[string]lapse)) error {
	err := lapses.Change(ctx, in, func(all map[string]lapse) error {
		change(all)
		return nil
	})
	if err != nil {
		return fmt.Errorf("note when usage is not kept: %w", err)
	}
	return nil
}

// findLapses notes what a search would lack, and refuses one that would have nothing else.
func (k *Keeper) findLapses(ctx context.Context, s *search) error {
	all, err := lapses.Read(ctx, k.Store)
	if err != nil {
		return fmt.Errorf("read when usage was not kept: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		scope, l := batch.Scope(name), all[name]
		if s.covers(scope) && !l.From.IsZero() && (l.Until.IsZero() || !k.isPast(s, l.Until)) {
			s.incomplete = append(s.incomplete, l.describe(scope))
		}
		if s.covers(scope) && l.Lost > 0 && !k.isPast(s, l.LostUntil) {
			s.incomplete = append(s.incomplete, fmt.Sprintf("%s has lost its copy of %d records, which were delivered up to %s",
				nameOf(scope), l.Lost, l.LostUntil.UTC().Format(time.RFC3339)))
		}
	}
	if s.incomplete != nil && !slices.ContainsFunc(s.parts, func(p store.UsagePart) bool { return s.covers(p.Scope) }) {
		return refusal.Conflict("there is nothing to search: %s", strings.Join(s.incomplete, "; "))
	}
	return nil
}

// isPast reports whether a search wants nothing that was delivered up to some time. Use comes before its delivery.
func (k *Keeper) isPast(s *search, delivered time.Time) bool {
	return s.From.After(delivered) || time.Since(delivered) > k.System.Keep.Usage
}

func (s *search) covers(scope batch.Scope) bool {
	return s.coversWorkflow(scope.Workflow()) && (s.Context == "" || scope.Context() == s.Context)
}

func nameOf(scope batch.Scope) string {
	name := scope.Workflow()
	if scope != batch.ScopeOf(name, "") {
		name += " in the context " + scope.Context()
	}
	return name
}

func (l lapse) describe(scope batch.Scope) string {
	name := nameOf(scope)
	from := l.From.UTC().Format(time.RFC3339)
	if l.Until.IsZero() {
		return fmt.Sprintf("%s keeps no copy of what it delivers, since it has run with usage: { off: true } from %s on", name, from)
	}
	return fmt.Sprintf("%s kept no copy of what it delivered with usage: { off: true }, from %s to %s", name, from, l.Until.UTC().Format(time.RFC3339))
}
