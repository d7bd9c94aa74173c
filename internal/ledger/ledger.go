// Package ledger is the seam that decides what happened: which batches are open,
// which attempt committed, and what state that left. Each method is one atomic step
// of the commit protocol. It knows nothing of records, files or messages.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
)

// LeaseTime is how long a claim, a shipment or an attempt lasts unless it is renewed.
const LeaseTime = 10 * time.Second

// The refusals of a ledger.
var (
	ErrNotFound = errors.New("the ledger has no such batch")
	ErrBusy     = errors.New("someone else is working on it")
	ErrStale    = errors.New("it has committed since")
	ErrAborted  = errors.New("the run has been aborted")
	ErrClosed   = errors.New("the run takes no more sources")
	ErrFull     = errors.New("the workflow's queue is full")
	ErrReplaced = errors.New("the ledger has been emptied or replaced, so records could be delivered twice; restore it from a backup as new as the store")
)

// Ledger is the record of truth. Whatever a method has done when it returns
// survives a crash, except leases and key claims, which a crash may end. A cut of power
// may also undo a claim that has no attempt yet, and the steps after publication.
type Ledger interface {
	Memory
	Claims
	Attempts
}

// Memory is what outlives a batch.
type Memory interface {
	// Identity tells this ledger from any other, and from an old copy of itself.
	Identity(ctx context.Context) (Identity, error)
	// DeclareState names the agents of a scope that keep state, with what that state
	// means. Unless forced, it returns a [*StateChangeError] if committed state would
	// lose its agent or its meaning. No state is ever removed.
	DeclareState(ctx context.Context, scope batch.Scope, meanings map[string]string, force bool) error
	// MoveScope gives all the state of a scope that has no batches to one that has had none, but
	// may have an inbox. Doing so twice changes nothing.
	MoveScope(ctx context.Context, from, to batch.Scope) error
	// Agents returns those that were last declared, in order.
	Agents(ctx context.Context, scope batch.Scope) ([]string, error)
	// Marks returns how far each source of a collector has committed.
	Marks(ctx context.Context, scope batch.Scope, collector string) ([]agent.Mark, error)
	// ForgetMark removes a mark, unless it has changed or its source has a batch.
	ForgetMark(ctx context.Context, scope batch.Scope, collector string, mark agent.Mark) error
	// LimitQueue sets how many batches of a scope may be claimed at once.
	LimitQueue(ctx context.Context, scope batch.Scope, limit int) error
	// Queue returns how many are claimed now, and the limit, which is 0 if none is set.
	Queue(ctx context.Context, scope batch.Scope) (Queue, error)
	// CloseRun makes Claim refuse a run's sources from now on, except those that are [Claim.Carried].
	// With abort, Renew and Commit refuse its batches too.
	CloseRun(ctx context.Context, run int64, abort bool) error
	// ForgetRun undoes CloseRun, and ends the run's streak of cancelled batches.
	ForgetRun(ctx context.Context, run int64) error
}

// Claims is the steps of whoever collects.
type Claims interface {
	// Claim leases a source and fixes what its batch is. An open batch of that source
	// keeps its TxnID. It returns ErrBusy while a batch of the source is claimed, held
	// or committed, and ErrStale unless seen is the source's mark, or nil for none.
	// It returns ErrClosed if the run is, and ErrFull at the scope's queue limit.
	Claim(ctx context.Context, claim batch.Part, seen *agent.Mark) (Txn, error)
	// ClaimEach is Claim for one or more sources of a collector, in order, with their marks by key.
	// It stops at the first error, and returns the batches before that.
	ClaimEach(ctx context.Context, claims []batch.Part, seen map[string]*agent.Mark) ([]Txn, error)
	// Reclaim claims a batch as it stands, for a collector whose own has gone. It returns
	// ErrBusy while the batch is claimed or held.
	Reclaim(ctx context.Context, txnID int64) (Txn, error)
	// KeepClaim extends the claim on a batch, or with keep false gives it up.
	KeepClaim(ctx context.Context, txnID int64, keep bool) error
	// Txn returns one batch, or ErrNotFound.
	Txn(ctx context.Context, txnID int64) (Txn, error)
	// Txns returns the batches of a scope that are not forgotten, oldest first.
	Txns(ctx context.Context, scope batch.Scope) ([]Txn, error)
	// Cancel ends any attempt at an open batch, and has the next send it to ECS. It
	// returns ErrStale once the batch has committed.
	Cancel(ctx context.Context, txnID int64, reason string) error
	// Forget removes a batch that is published, or open and not held; for any other
	// it returns ErrBusy. Forgetting twice succeeds.
	Forget(ctx context.Context, txnID int64) error
}

// Attempts is the steps of whoever processes and publishes.
type Attempts interface {
	// KeepShipment says that a processor has a batch's bytes and will begin an attempt,
	// or with keep false that it will not. It returns ErrStale unless the batch is open.
	KeepShipment(ctx context.Context, txnID int64, keep bool) error
	// Lease begins the next attempt at an open batch. It returns ErrBusy while an
	// attempt holds the batch, and ErrStale once it has committed.
	Lease(ctx context.Context, txnID int64, holder string) (Txn, error)
	// Renew extends an attempt's lease. block is where the attempt would die now,
	// from 1, or 0 if that is not known.
	Renew(ctx context.Context, attempt agent.Attempt, block int64) error
	// Release ends an attempt without a commit, if it has not ended, and leaves the
	// failure, which may be nil, for the collector to find.
	Release(ctx context.Context, attempt agent.Attempt, failure *Failure) error
	// Commit makes the attempt's effects and keys final, and numbers what it staged.
	// It returns [batch.ErrFenced] if the attempt has ended, ErrAborted if the run has, and an
	// error if the balance does not add up. Committing the same attempt again succeeds
	// and changes nothing.
	Commit(ctx context.Context, attempt agent.Attempt, effects batch.Effects) (Txn, error)

	// SetPublication replaces that of a committed batch's staged thing. It returns ErrStale
	// unless that is was, or now already.
	SetPublication(ctx context.Context, txnID int64, staged int, was, now Publication) error
	// MarkPublished records that all of a committed batch is visible and audited.
	// Doing so after it is forgotten succeeds.
	MarkPublished(ctx context.Context, txnID int64) error
}

// Identity is who a ledger is and how far it has come.
type Identity struct {
	ID string
	// LastTxnID is the highest that was given out.
	LastTxnID int64
}

// Queue is the batches of a scope that collectors have under way.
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
