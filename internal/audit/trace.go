package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/ecs"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

// maxTraced is the most notes that one trace reads, of which a record has about two.
const maxTraced = 20_000

// traced is a note, with the audit of its batch.
type traced struct {
	trail.Note
	audit *batch.Audit
}

func (t traced) position() client.Position {
	return client.Position{Source: t.Origin.Source, Line: t.Origin.Line, Offset: t.Origin.Offset, TxnID: t.audit.TxnID}
}

// Trace returns what became of each record with a key.
func (r *Reports) Trace(ctx context.Context, q client.TraceQuery) ([]client.Ending, error) {
	notes, err := r.notesOf(ctx, q)
	if err != nil {
		return nil, err
	}
	endings := []client.Ending{}
	firsts := firstsOf(notes)
	shown := map[int64]bool{}
	for _, note := range notes {
		if _, isVerdict := note.Kind.Verdict(); isVerdict {
			continue
		}
		ending := endingOf(note)
		if note.Kind == trail.Duplicate {
			ending.DuplicateOf = firsts[note.at()]
		}
		if err := r.addEntry(ctx, note, &ending, shown); err != nil {
			return nil, err
		}
		endings = append(endings, ending)
	}
	return endings, nil
}

func (r *Reports) notesOf(ctx context.Context, q client.TraceQuery) (found []traced, _ error) {
	key := trail.Key(q.Key)
	pages, err := r.Store.FindTrails(ctx, auditFilter(q.Place, store.Page{}), key)
	if err != nil {
		return nil, fmt.Errorf("search the trails: %w", err)
	}
	for _, id := range pages {
		page, err := r.Store.TrailPage(ctx, id)
		audits, auditErr := sqldb.Collect(r.Store.Audits(ctx, store.AuditFilter{TxnIDs: []int64{id.TxnID}}))
		if errors.Is(err, store.ErrNotFound) || auditErr == nil && len(audits) == 0 { // it has just been pruned
			continue
		}
		if err := errors.Join(err, auditErr); err != nil {
			return nil, fmt.Errorf("read the trail of batch %d: %w", id.TxnID, err)
		}
		for note, err := range trail.Notes(page) {
			if err != nil {
				return nil, err
			} else if note.Origin.TraceKey == key {
				found = append(found, traced{note, &audits[0]})
			}
		}
		if len(found) > maxTraced {
			return nil, refusal.Invalid("more records have that key than a trace shows; choose a shorter time")
		}
	}
	// Two cores that share a batch each fill pages of their own.
	slices.SortStableFunc(found, func(a, b traced) int {
		return cmp.Or(cmp.Compare(a.audit.TxnID, b.audit.TxnID), cmp.Compare(a.Origin.Source, b.Origin.Source), cmp.Compare(a.Origin.Offset, b.Origin.Offset))
	})
	return found, nil
}

// visit is one record at one agent.
type visit struct {
	client.Position
	agent string
}

func (t traced) at() visit { return visit{t.position(), t.Agent} }

// firstsOf returns, for each record whose duplicate key had been seen, the record that had it first.
func firstsOf(notes []traced) map[visit]*client.Position {
	keyOf := func(t traced) [3]string { return [3]string{string(t.audit.Scope), t.Agent, t.Detail} }
	owners, firsts := map[[3]string]*client.Position{}, map[visit]*client.Position{}
	// A later batch may have committed first, and a key that was purged has a second owner.
	for _, note := range slices.Backward(notes) {
		if note.Kind == trail.Judged(agent.KeyNew) {
			owners[keyOf(note)] = new(note.position())
		}
	}
	for _, note := range notes {
		switch note.Kind {
		case trail.Judged(agent.KeyNew):
			owners[keyOf(note)] = new(note.position())
		case trail.Judged(agent.KeySeen):
			firsts[note.at()] = owners[keyOf(note)]
		}
	}
	return firsts
}

var ends = map[trail.Kind]client.End{
	trail.Delivered: client.EndDelivered, trail.Reversed: client.EndReversed, trail.Replaced: client.EndReplaced,
	trail.Filtered: client.EndFiltered, trail.Duplicate: client.EndDuplicate, trail.Aggregated: client.EndAggregated,
	trail.Rejected: client.EndRejected, trail.Deferred: client.EndDeferred, trail.Rolled: client.EndWaiting,
}

func endingOf(note traced) client.Ending {
	a := note.audit
	ending := client.Ending{
		Position: note.position(), Workflow: a.Scope.Workflow(), Context: a.Scope.Context(), Version: a.Version, Run: a.Run, Committed: a.Committed,
		End: ends[note.Kind], Agent: note.Agent, Aggregate: note.Detail, Correction: (*client.Correction)(a.Correction),
	}
	for _, output := range a.Outputs {
		if output.Agent == note.Agent && note.Kind <= trail.Replaced {
			ending.Outputs = append(ending.Outputs, output.Location)
		}
	}
	return ending
}

// addEntry finds the next entry of a record's origin that has not been shown or, for one that
// a sender took, any that the receiver refused.
func (r *Reports) addEntry(ctx context.Context, note traced, ending *client.Ending, shown map[int64]bool) error {
	sent := note.Kind <= trail.Replaced && note.audit.Refused > 0
	if !sent && note.Kind != trail.Rejected {
		return nil
	}
	filter := store.Filter{
		TxnID: note.audit.TxnID, Agent: note.Agent, Offset: &note.Origin.Offset, Kinds: batch.ErrorKinds,
		States: []batch.EntryState{batch.EntryOpen, batch.EntryReplayed, batch.EntryDiscarded},
	}
	for entry, err := range r.Store.Entries(ctx, filter) {
		if err != nil {
			return fmt.Errorf("read the entries: %w", err)
		} else if entry.Source == note.Origin.Source && !shown[entry.ID] {
			ending.Entry = new(ecs.Describe(entry))
			shown[entry.ID] = !sent
			break
		}
	}
	return nil
}
