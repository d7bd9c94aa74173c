// Package rerate rates a batch again. It knows which batches a request means and where their sources
// are now. It runs the workflow as it was beside the workflow as it is, and passes on what differs.
// It commits nothing: the services do that, as for any other batch.
package rerate

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// History is the audit of a batch, and then those of its corrections.
type History []batch.Audit

// First returns the batch's own audit.
func (h History) First() *batch.Audit { return &h[0] }

// Latest returns the audit whose records stand.
func (h History) Latest() *batch.Audit { return &h[len(h)-1] }

func (h History) String() string { return fmt.Sprintf("%s (batch %d)", h[0].Source, h[0].TxnID) }

// HistoryOf returns that of one batch.
func HistoryOf(ctx context.Context, from store.Store, txnID int64) (History, error) {
	first, err := sqldb.Collect(from.Audits(ctx, store.AuditFilter{TxnIDs: []int64{txnID}}))
	if err == nil && len(first) == 0 {
		err = fmt.Errorf("batch %d is no longer in the audit", txnID)
	}
	if err != nil {
		return nil, err
	}
	return withCorrections(ctx, from, first[0])
}

func withCorrections(ctx context.Context, from store.Store, first batch.Audit) (History, error) {
	if isRelease(&first) { // what is rated again is not what it read, but what it passed on
		first.From, first.To = 0, first.Trail.Released.Offset
		first.Checksum = first.Trail.Released.Checksum
	}
	corrections, err := sqldb.Collect(from.Audits(ctx, store.AuditFilter{Corrects: first.TxnID}))
	return append(History{first}, corrections...), err
}

// isRelease reports whether a batch is the flush of an allowance, which the agents after that have for a source.
func isRelease(a *batch.Audit) bool { return a.Trail != nil && a.Trail.Released != nil }

// auditsPerRead keeps each read of the store short.
const auditsPerRead = 200

// Chosen yields the batches that a request means, whichever of its runs they fall to. Those
// include each replay, follow-up or release that took a record of one of them.
func Chosen(ctx context.Context, from store.Store, scope batch.Scope, request *store.Rerate) iter.Seq2[History, error] {
	return func(yield func(History, error) bool) {
		choice := chooser{request, from, map[int64]bool{}}
		filter := store.AuditFilter{Place: store.PlaceOf(scope), Span: store.Span{From: request.From}, Page: store.Page{Limit: auditsPerRead}}
		for more := true; more; {
			audits, err := sqldb.Collect(from.Audits(ctx, filter))
			for i := 0; err == nil && i < len(audits); i++ {
				var h History
				if h, err = choice.consider(ctx, audits[i]); h != nil && !yield(h, nil) {
					return
				}
				filter.After = audits[i].TxnID
			}
			more = err == nil && len(audits) == auditsPerRead
			if err != nil {
				yield(nil, err)
			}
		}
	}
}

type chooser struct {
	*store.Rerate
	from store.Store
	// senders holds the chosen batches, and their corrections, that have left records to a later batch.
	senders map[int64]bool
}

// consider returns nil unless a batch is chosen, and has rated something.
func (c chooser) consider(ctx context.Context, a batch.Audit) (History, error) {
	if a.Kind == batch.KindCorrection || a.Kind == batch.KindFlush && !isRelease(&a) || a.Kind == batch.KindInbox {
		return nil, nil
	}
	chosen, err := c.isChosen(ctx, &a)
	if !chosen {
		return nil, err
	}
	h, err := withCorrections(ctx, c.from, a)
	for _, part := range h {
		if part.Errors()+part.Balance.Total.Deferred+part.Balance.Total.Aggregated > 0 {
			c.senders[part.TxnID] = true
		}
	}
	onlyDuplicates := a.Trail != nil && a.Trail.DeferredBy != nil && !hasSourcePages(&a)
	if err != nil || a.Cancelled != "" || a.From == a.To || onlyDuplicates {
		return nil, err
	}
	return h, nil
}

func (c chooser) isChosen(ctx context.Context, a *batch.Audit) (bool, error) {
	if !c.Until.IsZero() && a.Committed.After(c.Until) {
		return false, nil
	}
	if matches(c.Rerate, a) {
		return true, nil
	}
	if a.Kind != batch.KindReplay && a.Kind != batch.KindDeferred && !isRelease(a) || len(c.senders) == 0 {
		return false, nil
	}
	// A batch that was cancelled has passed its records on to the replay of its own entry.
	taken := store.Filter{ReplayedBy: a.TxnID}
	switch {
	case a.Cancelled != "" && a.Kind == batch.KindDeferred:
		return true, nil
	case a.Cancelled != "":
	case a.Basis == nil:
		return false, nil
	case a.Trail.DeferredBy != nil:
		return slices.ContainsFunc(a.Trail.DeferredBy, func(txnID int64) bool { return c.senders[txnID] }), nil
	default:
		taken = takenBy(a)
	}
	for entry, err := range c.from.Entries(ctx, taken) {
		if err != nil || c.senders[entry.Attempt.TxnID] {
			return err == nil, err
		}
	}
	return false, nil
}

// matches reports whether a request names a batch itself.
func matches(r *store.Rerate, a *batch.Audit) bool {
	return !a.Committed.Before(r.From) && (r.To.IsZero() || a.Committed.Before(r.To)) && (len(r.TxnIDs) == 0 || slices.Contains(r.TxnIDs, a.TxnID)) &&
		(len(r.Sources) == 0 || slices.Contains(r.Sources, a.Source) || slices.Contains(r.Sources, path.Base(a.Source)))
}

// takenBy chooses the entries of a replay, which are still open until it is disposed of.
func takenBy(a *batch.Audit) store.Filter {
	return store.Filter{BoundTo: a.Basis.Key, States: []batch.EntryState{batch.EntryOpen, batch.EntryReplayed}}
}

// Due yields the batches that a run has yet to correct or, in a preview, to show. With revises that is all
// of them, since their aggregates may have closed under other scripts and tables than theirs.
func Due(ctx context.Context, from store.Store, r *store.Run, revises bool) iter.Seq2[History, error] {
	return func(yield func(History, error) bool) {
		var last store.Run // most batches in a row are of one run
		for h, err := range Chosen(ctx, from, r.Scope, r.Rerate) {
			if err == nil && !h.fallsTo(r) {
				continue
			}
			if err == nil && last.Generation() != h.Latest().Basis.Generation {
				last, err = h.ratedBy(ctx, from)
			}
			if err == nil && !r.IsPreview() && !revises && last.RatesAs(r) && maps.Equal(h.Latest().Tables, r.Tables) {
				continue
			}
			if !yield(h, err) || err != nil {
				return
			}
		}
	}
}

// fallsTo passes over a correction that the request did not know, as one that a crash had left unpublished.
func (h History) fallsTo(r *store.Run) bool {
	if slices.ContainsFunc(h, func(a batch.Audit) bool {
		return a.Basis == nil || a.Basis.Run == r.ID && a.Basis.Restarts == r.Restarts
	}) {
		return false
	}
	for _, a := range slices.Backward(h) {
		if own := slices.Contains(r.Rerate.Generations, a.Basis.Generation); own || slices.Contains(r.Rerate.Others, a.Basis.Generation) {
			return own
		}
	}
	return false
}

// ratedBy returns the run whose records stand, as it was then.
func (h History) ratedBy(ctx context.Context, from store.Store) (store.Run, error) {
	turn := h.Latest().Basis.Generation
	record, err := from.Run(ctx, turn.Run)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%s was rated by run %d, which has been pruned", h, turn.Run)
	}
	return record.AsOf(turn.Restarts), err
}

var errNoTrail = errors.New("its trail is no longer kept, so nobody can tell which of its records were duplicates")

// eachPage shows visit the notes of the batch and of its corrections.
func (h History) eachPage(ctx context.Context, from store.Trails, visit func(notes []byte) error) error {
	for _, a := range h {
		for page := range a.Trail.Pages {
			notes, err := from.TrailPage(ctx, store.PageID{Attempt: agent.Attempt{TxnID: a.TxnID, Number: a.Attempt}, Page: page})
			if errors.Is(err, store.ErrNotFound) {
				return errNoTrail
			} else if err == nil {
				err = visit(notes)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (h History) past(ctx context.Context, from store.Store) (trail.Past, error) {
	past := trail.Past{}
	defer past.Sort()
	for entry, err := range refusals(ctx, from, h.First()) {
		if err != nil {
			return nil, err
		}
		past.AddRefused(entry.Agent, entry.Origin())
	}
	return past, h.eachPage(ctx, from, past.Add)
}
