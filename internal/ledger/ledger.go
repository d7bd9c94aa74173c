// Package ledger is the seam that decides what happened: which parts are open, which attempt
// committed, and how far that left each source. Each method is one atomic step of the commit
// protocol. It knows nothing of records, files or messages.
package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
)

// The refusals of a ledger.
var (
	ErrNotFound = errors.New("the ledger has no such part")
	ErrBusy     = errors.New("someone else is working on it")
	ErrStale    = errors.New("it has committed since")
	ErrAborted  = errors.New("the run has been aborted")
	ErrClosed   = errors.New("the run takes no more sources")
	ErrFull     = errors.New("the workflow's queue is full")
	ErrReplaced = errors.New("the ledger has been emptied or replaced, so records could be delivered twice; restore it from a backup as new as the store")
)

// Ledger is all that a driver provides, and the record of truth. Each caller takes the part that it needs.
//
// Whatever a method has done when it returns survives a crash, except leases, which a crash may end.
// A cut of power may also undo a claim that has no attempt yet, and the steps after publication.
type Ledger interface {
	Scopes
	Runs
	Claims
	Attempts
}

// Reader shows how things stand.
type Reader interface {
	// Txn returns one part, or ErrNotFound.
	Txn(ctx context.Context, txnID int64) (Txn, error)
	// Txns returns the parts of a scope that are not forgotten, oldest first.
	Txns(ctx context.Context, scope batch.Scope) ([]Txn, error)
	// Marks returns the checkpoint of each source of a collector.
	Marks(ctx context.Context, scope batch.Scope, collector string) ([]agent.Mark, error)
}

// Scopes is what outlives a run.
type Scopes interface {
	// Identity tells this ledger from any other, and from an old copy of itself.
	Identity(ctx context.Context) (Identity, error)
	// SkipTo passes over the TxnIDs up to one, which a later state of the ledger may have given out.
	SkipTo(ctx context.Context, lastTxnID int64) error
	// DeclareState names the agents of a scope that keep state, with what that state
	// means. Unless forced, it returns a [*StateChangeError] if committed state would
	// lose its agent or its meaning. No state is ever removed.
	DeclareState(ctx context.Context, scope batch.Scope, meanings map[string]string, force bool) error
	// MoveScope gives all the state of a scope that has no parts to one that has had none, but
	// may have an inbox. Doing so twice changes nothing.
	MoveScope(ctx context.Context, from, to batch.Scope) error
	// Agents returns the names that were last declared, in order.
	Agents(ctx context.Context, scope batch.Scope) ([]string, error)
	// LimitQueue sets how many parts of a scope may be claimed at once.
	LimitQueue(ctx context.Context, scope batch.Scope, limit int) error
	// Queue returns how many parts are claimed now, and the limit, which is 0 if none is set.
	Queue(ctx context.Context, scope batch.Scope) (Queue, error)
}

// Runs is the steps of whoever ends runs, or a part of one.
type Runs interface {
	// CloseRun makes Claim refuse a run's parts from now on, except those whose kind [batch.Kind.IsLeftover].
	// With abort, Renew and Commit refuse them too.
	CloseRun(ctx context.Context, run int64, abort bool) error
	// ForgetRun undoes CloseRun, and ends the run's streak of cancelled parts.
	ForgetRun(ctx context.Context, run int64) error
	// Cancel ends any attempt at an open part, and has the next send it to ECS. It
	// returns ErrStale once the part has committed.
	Cancel(ctx context.Context, txnID int64, reason string) error
}

// Claims is the steps of whoever collects.
type Claims interface {
	Reader
	// Claim leases sources of one collector in order, and fixes what their parts are. An open part of
	// a source keeps its TxnID. seen holds the checkpoints that the collector knew, by key.
	//
	// It stops at the first that it must refuse, and returns those before that too. It returns ErrBusy
	// while a part of the source is claimed, leased or committed; ErrStale if the source has another
	// checkpoint; ErrClosed if the run is; and ErrFull at the scope's queue limit.
	Claim(ctx context.Context, parts []batch.Part, seen map[string]*agent.Mark) ([]Txn, error)
	// Reclaim claims a part as it stands, for a collector whose own has gone. It returns
	// ErrBusy while the part is claimed or leased.
	Reclaim(ctx context.Context, txnID int64) (Txn, error)
	// KeepClaim extends the claim on a part, or with keep false gives it up.
	KeepClaim(ctx context.Context, txnID int64, keep bool) error
	// Forget removes a part that is published, or open and not leased; for any other
	// it returns ErrBusy. Forgetting twice succeeds.
	Forget(ctx context.Context, txnID int64) error
	// ForgetMark removes a checkpoint, unless it has changed or its source has a part.
	ForgetMark(ctx context.Context, scope batch.Scope, collector string, mark agent.Mark) error
}

// Attempts is the steps of whoever processes and publishes.
type Attempts interface {
	Reader
	// KeepShipment says that a processor has a part's bytes and will begin an attempt,
	// or with keep false that it will not. It returns ErrStale unless the part is open.
	KeepShipment(ctx context.Context, txnID int64, keep bool) error
	// Lease begins the next attempt at each part of a batch, or at none. It returns ErrBusy
	// while an attempt holds one of them, and ErrStale once one has committed.
	Lease(ctx context.Context, holder string, txnIDs ...int64) ([]Txn, error)
	// Renew extends an attempt's lease. block is where the attempt would crash now,
	// from 1, or 0 if that is not known.
	Renew(ctx context.Context, attempt agent.Attempt, block int64) error
	// Release ends an attempt without a commit, if it has not ended, and leaves the
	// failure, which may be nil, for the collector to find.
	Release(ctx context.Context, attempt agent.Attempt, failure *Failure) error
	// Commit makes the effects and the duplicate keys of a batch's parts final, all or none, and numbers
	// what they have staged. It returns [batch.ErrFenced] if an attempt has ended, ErrAborted if the run
	// has, and an error if a balance does not add up. Committing the same again succeeds and changes nothing.
	Commit(ctx context.Context, parts ...Commit) ([]Txn, error)

	// SetPublication changes the Publication of a committed part's staged output from was to now.
	// It returns ErrStale if it finds neither of the two.
	SetPublication(ctx context.Context, txnID int64, staged int, was, now Publication) error
	// MarkPublished records that all of a committed part is visible and audited.
	// Doing so after it is forgotten succeeds.
	MarkPublished(ctx context.Context, txnID int64) error
}

// Commit is what one part of a batch asks to make final.
type Commit struct {
	Attempt agent.Attempt
	Effects batch.Effects
}

// CheckBalances returns an error for the first part whose balance does not add up.
func CheckBalances(parts []Commit) error {
	for _, part := range parts {
		if err := part.Effects.Balance.Check(); err != nil {
			return err
		}
	}
	return nil
}

// Identity is who a ledger is and how far it has come.
type Identity struct {
	ID string
	// LastTxnID is the highest that was given out.
	LastTxnID int64
}

// Queue is the parts of a scope that collectors have under way.
type Queue struct {
	Size, Limit int
}

// TxnIDSpan is what a new ledger's LastTxnID is a random multiple of, so that two
// ledgers can deliver to one place.
const TxnIDSpan = 1_000_000_000

// RestoreGap lies between a ledger that is restored and its next TxnID. The bus and the
// outputs may still hold those that were given out after the backup.
const RestoreGap = TxnIDSpan + 1

// StateChangeError is a refusal to orphan or misread an agent's state.
type StateChangeError struct {
	Agent string
	// Was and Now are meanings. Now is empty if the agent is gone.
	Was, Now string
}

func (e *StateChangeError) Error() string {
	if e.Now == "" {
		return fmt.Sprintf("the workflow no longer has the agent %q, which remembers %s", e.Agent, e.Was)
	}
	return fmt.Sprintf("the agent %q remembers %s, but would now use %s", e.Agent, e.Was, e.Now)
}

// Binding is a store that remembers its ledger.
type Binding interface {
	LedgerSeen(ctx context.Context) (id string, lastTxnID int64, _ error)
	BindLedger(ctx context.Context, id string) error
}

// Check refuses a ledger that is not the one that the store has seen, or is behind it. Going on
// would deliver records a second time.
func Check(ctx context.Context, ldg Scopes, store Binding) error {
	is, err := ldg.Identity(ctx)
	if err == nil && is.LastTxnID%TxnIDSpan == 0 {
		err = store.BindLedger(ctx, is.ID)
	}
	if err != nil {
		return err
	}
	// Other services may be at work, so the ledger is asked last.
	var seen Identity
	if seen.ID, seen.LastTxnID, err = store.LedgerSeen(ctx); err == nil {
		is, err = ldg.Identity(ctx)
	}
	const remedy = "restore the ledger and the store from one backup"
	switch {
	case err != nil:
		return err
	case seen.ID == "":
		return errors.New("the ledger has batches but the store is empty, so what was in ECS is missing; " + remedy)
	case seen.ID != is.ID:
		return errors.New("the ledger has been emptied, or is not the one that the store belongs to, so records could be delivered twice; " + remedy)
	case is.LastTxnID < seen.LastTxnID:
		return fmt.Errorf("the ledger ends at batch %d but the store has seen %d, so records could be delivered twice; %s",
			is.LastTxnID, seen.LastTxnID, remedy)
	}
	return nil
}
