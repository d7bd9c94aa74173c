package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

// publishTime is how long a healthy run may take from a commit to its audit.
const publishTime = time.Minute

// Unsettled finds what keeps the audit open.
type Unsettled struct {
	Store interface {
		store.Runs
		store.Events
		store.Documents
		CountEntries(ctx context.Context, filter store.Filter) ([]store.Count, error)
	}
	Ledger interface {
		Txns(ctx context.Context, scope batch.Scope) ([]ledger.Txn, error)
		Marks(ctx context.Context, scope batch.Scope, collector string) ([]agent.Mark, error)
	}
	// Deferred counts the records of a scope that wait for a follow-up batch, by run.
	Deferred func(context.Context, batch.Scope) (map[int64]int64, error)
	// Unattended means that no process works in the data folder, whatever its runs say.
	Unattended bool
}

// List returns what keeps the audit open, each with its remedy. It leaves out what a
// healthy run is just about to finish.
func (u *Unsettled) List(ctx context.Context, p client.Place) (all []string, _ error) {
	scopes, err := run.ScopesIn(ctx, u.Store, p)
	if err != nil {
		return nil, err
	}
	for _, scope := range scopes {
		working, err := u.isAtWork(ctx, scope)
		if err != nil {
			return nil, err
		}
		unpublished, unpublishedErr := u.unpublished(ctx, scope, p.Run, working)
		deferred, deferredErr := u.notFollowedUp(ctx, scope, p.Run, working)
		unread, unreadErr := u.notRead(ctx, scope, p.Run)
		held, heldErr := u.notReleased(ctx, scope)
		if err := errors.Join(unpublishedErr, deferredErr, unreadErr, heldErr); err != nil {
			return nil, err
		}
		all = slices.Concat(all, unpublished, deferred, unread, held)
	}
	return all, nil
}

// isAtWork reports whether a live process has a run of the scope.
func (u *Unsettled) isAtWork(ctx context.Context, scope batch.Scope) (bool, error) {
	if u.Unattended {
		return false, nil
	}
	for _, err := range u.Store.ListRuns(ctx, store.RunFilter{Place: store.PlaceOf(scope), States: []store.RunState{store.Running}}) {
		return err == nil, err
	}
	return false, nil
}

func (u *Unsettled) unpublished(ctx context.Context, scope batch.Scope, run int64, working bool) (all []string, _ error) {
	txns, err := u.Ledger.Txns(ctx, scope)
	if err != nil {
		return nil, fmt.Errorf("list the batches under way: %w", err)
	}
	for _, b := range txns {
		if cmp.Or(run, b.Run) != b.Run {
			continue
		}
		named := fmt.Sprintf("batch %d, of %s,", b.Attempt.TxnID, b.Source.Name)
		switch i := b.InDoubt(); {
		case !working && u.isPassedBy(ctx, scope, b):
			all = append(all, named+" was begun, but did not commit; run the workflow again on that source")
		case b.State != ledger.Committed:
		case i >= 0:
			all = append(all, fmt.Sprintf("%s may or may not have delivered %s; find out, and tell weir resolve %d",
				named, b.Publications[i].Delivery.Location, b.Attempt.TxnID))
		case working && b.Failure == nil && time.Since(b.CommittedAt) < publishTime:
		case !working && u.hasAudit(ctx, b): // its run has ended since the ledger was read
		default:
			all = append(all, named+" has committed but is not published yet; unless a run is under way, run the workflow again")
		}
	}
	return all, nil
}

// isPassedBy reports whether a later run, as on another folder, has left an open batch of sources.
func (u *Unsettled) isPassedBy(ctx context.Context, scope batch.Scope, b ledger.Txn) bool {
	if b.State != ledger.Open || b.Kind != batch.KindSources || b.Claimed {
		return false
	}
	latest, err := run.Latest(ctx, u.Store, scope)
	return err != nil || latest.ID > b.Run
}

func (u *Unsettled) hasAudit(ctx context.Context, b ledger.Txn) bool {
	for _, err := range u.Store.Audits(ctx, store.AuditFilter{TxnIDs: []int64{b.Attempt.TxnID}, Bare: true}) {
		return err == nil
	}
	return false
}

func (u *Unsettled) notFollowedUp(ctx context.Context, scope batch.Scope, run int64, working bool) (all []string, _ error) {
	if working {
		return nil, nil
	}
	deferred, err := u.Deferred(ctx, scope)
	for _, id := range slices.Sorted(maps.Keys(deferred)) {
		if cmp.Or(run, id) == id {
			all = append(all, fmt.Sprintf("run %d has deferred records that are not yet followed up: %d; run the workflow again%s", id, deferred[id], u.variablesOf(ctx, id)))
		}
	}
	return all, err
}

func (u *Unsettled) notReleased(ctx context.Context, scope batch.Scope) (all []string, _ error) {
	latest, err := run.Latest(ctx, u.Store, scope)
	if err != nil {
		return nil, err
	}
	for _, listener := range latest.Holders {
		notes, err := u.Ledger.Marks(ctx, scope, listener)
		if err != nil {
			return nil, fmt.Errorf("list what %s holds: %w", listener, err)
		}
		held := slices.DeleteFunc(notes, func(m agent.Mark) bool { return !strings.Contains(m.Key, resend.HeldMark) || len(m.Note) == 0 })
		if len(held) > 0 {
			all = append(all, fmt.Sprintf("%s of %s holds packets that were sent as possibly duplicated: %d; "+
				"keep the workflow running until their sender settles them, or they go to ECS", listener, scope.Workflow(), len(held)))
		}
	}
	return all, nil
}

// variablesOf names those of a run, or returns "" if it has none that are known.
func (u *Unsettled) variablesOf(ctx context.Context, id int64) string {
	record, err := u.Store.Run(ctx, id)
	if err != nil || len(record.Vars) == 0 {
		return ""
	}
	text := " with the variables that it had:"
	for _, name := range slices.Sorted(maps.Keys(record.Vars)) {
		text += fmt.Sprintf(" %s=%s", name, record.Vars[name].Value)
	}
	return text
}

// notRead lists the sources that have been left, and the records of which only a part was read.
func (u *Unsettled) notRead(ctx context.Context, scope batch.Scope, run int64) (all []string, _ error) {
	unread, unreadErr := Unread(ctx, u.Store, scope)
	for _, source := range unread {
		all = append(all, fmt.Sprintf("%s %s; or, if it need not be read, tell weir dismiss", source.Source, source.Reason))
	}
	counts, err := u.Store.CountEntries(ctx, store.Filter{Place: store.PlaceOf(scope), Kinds: batch.ErrorKinds, Code: batch.CodeCut})
	for _, count := range counts {
		if cmp.Or(run, count.Run) == count.Run {
			all = append(all, fmt.Sprintf("run %d has found records of which only a part was delivered: %d; see weir ecs list --code %s", count.Run, count.Entries, batch.CodeCut))
		}
	}
	return all, errors.Join(unreadErr, err)
}

// Unread returns the sources that have been left unread in a scope, and not been dismissed, by name.
func Unread(ctx context.Context, in store.Documents, scope batch.Scope) ([]store.Unread, error) {
	all, err := store.UnreadOf(scope).Read(ctx, in)
	if err != nil {
		return nil, fmt.Errorf("list the unread sources of %s: %w", scope, err)
	}
	maps.DeleteFunc(all, func(_ string, u store.Unread) bool { return u.Dismissed })
	return slices.SortedFunc(maps.Values(all), func(a, b store.Unread) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.ID, b.ID))
	}), nil
}
