package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// publishTime is how long a healthy run may take from a commit to its audit.
const publishTime = time.Minute

// unsettled lists what keeps the audit open, each with its remedy. It leaves out what a
// healthy run is just about to finish.
func (s *Service) unsettled(ctx context.Context, p client.Place) (all []string, _ error) {
	scopes, err := s.scopesOf(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, scope := range scopes {
		working, err := s.isAtWork(ctx, scope)
		if err != nil {
			return nil, err
		}
		unpublished, unpublishedErr := s.unpublished(ctx, scope, p.Run, working)
		deferred, deferredErr := s.notFollowedUp(ctx, scope, p.Run, working)
		unread, unreadErr := s.notRead(ctx, scope, p.Run)
		if err := errors.Join(unpublishedErr, deferredErr, unreadErr); err != nil {
			return nil, err
		}
		all = slices.Concat(all, unpublished, deferred, unread)
	}
	return all, nil
}

// isAtWork reports whether a live process has a run of the scope.
func (s *Service) isAtWork(ctx context.Context, scope batch.Scope) (bool, error) {
	if s.Unattended {
		return false, nil
	}
	for _, err := range s.Store.ListRuns(ctx, store.RunFilter{Place: store.PlaceOf(scope), States: []store.RunState{store.Running}}) {
		return err == nil, err
	}
	return false, nil
}

func (s *Service) unpublished(ctx context.Context, scope batch.Scope, run int64, working bool) (all []string, _ error) {
	txns, err := s.Ledger.Txns(ctx, scope)
	for _, b := range txns {
		if b.State != ledger.Committed || cmp.Or(run, b.Run) != b.Run {
			continue
		}
		batch := fmt.Sprintf("batch %d, of %s,", b.Attempt.TxnID, b.Source.Name)
		switch i := b.InDoubt(); {
		case i >= 0:
			all = append(all, fmt.Sprintf("%s may or may not have delivered %s; find out, and tell weir resolve %d",
				batch, b.Publications[i].Delivery.Location, b.Attempt.TxnID))
		case working && b.Failure == nil && time.Since(b.CommittedAt) < publishTime:
		case !working && s.hasAudit(ctx, b): // its run has ended since the ledger was read
		default:
			all = append(all, batch+" has committed but is not published yet; unless a run is under way, run the workflow again")
		}
	}
	return all, err
}

func (s *Service) hasAudit(ctx context.Context, b ledger.Txn) bool {
	for _, err := range s.Store.Audits(ctx, store.AuditFilter{TxnIDs: []int64{b.Attempt.TxnID}, Bare: true}) {
		return err == nil
	}
	return false
}

func (s *Service) notFollowedUp(ctx context.Context, scope batch.Scope, run int64, working bool) (all []string, _ error) {
	if working {
		return nil, nil
	}
	deferred, err := s.Cache.Deferred(ctx, scope)
	for _, id := range slices.Sorted(maps.Keys(deferred)) {
		if cmp.Or(run, id) == id {
			all = append(all, fmt.Sprintf("run %d has deferred records that are not yet followed up: %d; run the workflow again", id, deferred[id]))
		}
	}
	return all, err
}

// notRead lists the sources that have been left, and the records of which only a part was read.
func (s *Service) notRead(ctx context.Context, scope batch.Scope, run int64) (all []string, _ error) {
	unread, unreadErr := s.unread(ctx, scope)
	for _, u := range unread {
		all = append(all, fmt.Sprintf("%s %s; or, if it need not be read, tell weir dismiss", u.Source, u.Reason))
	}
	counts, err := s.Store.CountEntries(ctx, store.Filter{Place: store.PlaceOf(scope), Kinds: batch.ErrorKinds, Code: batch.CodeCut})
	for _, count := range counts {
		if cmp.Or(run, count.Run) == count.Run {
			all = append(all, fmt.Sprintf("run %d has found records of which only a part was delivered: %d; see weir ecs list --code %s", count.Run, count.Entries, batch.CodeCut))
		}
	}
	return all, errors.Join(unreadErr, err)
}
