// Package ship is the collecting side of the commit protocol: claim, ship, and once a part is
// published, dispose. It learns what happened only from the ledger, and knows no service.
package ship

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// Why a source was not delivered, though nothing is wrong.
var (
	ErrSourceGone = errors.New("the source has changed since it was found")
	ErrContested  = errors.New("the source is another collector's, or the run is closing")
)

// Origin is where sources are.
type Origin struct {
	// Carried means that the sources are those whose kind [batch.Kind.IsLeftover].
	Carried bool
	// Open returns the bytes of a part. It is not called for a flush.
	Open func(context.Context, ledger.Txn) (io.ReadCloser, error)
	// Dispose is called for a source that has been published to its end, and again after a crash.
	Dispose func(context.Context, ledger.Txn) error
	// Committed, if set, hears of a commit as soon as can be, and perhaps more than once.
	Committed func(txnID int64, effects batch.Effects)
}

// Run is the one for which sources are shipped.
type Run interface {
	// Stamp gives a part its scope, run, claimant, time and tables.
	Stamp(batch.Part) batch.Part
	// Inherits reports whether it is to finish what another run has left.
	Inherits(ctx context.Context, run int64) (bool, error)
	// Processors returns the way to those that may take a part.
	Processors(ctx context.Context, txnID int64) (bus.Shipments, error)
}

// Shipper takes the sources of one run from one origin to the processors.
type Shipper struct {
	Ledger ledger.Claims
	// ECS is told of the parts that are given up.
	ECS    bus.Topic[bus.ECSMessage]
	Run    Run
	Origin Origin
}

// Claim claims the first of some parts, and as many after it as it can. It waits while the queue is full.
// seen holds the checkpoints on which they rest, by key.
func (s Shipper) Claim(ctx context.Context, parts []batch.Part, seen map[string]*agent.Mark) ([]ledger.Txn, error) {
	stamped := make([]batch.Part, len(parts))
	for i, part := range parts {
		stamped[i] = s.Run.Stamp(part)
	}
	room := s.newWaiter(func(n ledger.Notifier) ledger.Watch { return n.WatchQueue(s.own().Scope) })
	defer room.Close()
	for {
		txns, err := s.Ledger.Claim(ctx, stamped, seen)
		for range txns {
			crashpoint.Reach(crashpoint.Claimed)
		}
		if len(txns) > 0 { // a refusal comes again when that part is the first
			return txns, nil
		}
		if !errors.Is(err, ledger.ErrFull) {
			return nil, contested(err)
		}
		room.wait(ctx)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// Send claims and delivers a batch of one part, and returns its last commit.
func (s Shipper) Send(ctx context.Context, part batch.Part, seen *agent.Mark) (batch.Effects, error) {
	txns, err := s.Claim(ctx, []batch.Part{part}, map[string]*agent.Mark{part.Source.Key: seen})
	if err != nil {
		return batch.Effects{}, err
	}
	return s.follow(ctx, &tracking{Shipper: s, txnID: txns[0].Attempt.TxnID})
}

// Deliver sees claimed parts through as one batch, and tells ended of each when it has come as far
// as it will. A part that does not commit with the others is shipped again alone.
func (s Shipper) Deliver(ctx context.Context, txns []ledger.Txn, ended func(part ledger.Txn, done bool, err error)) {
	shipped := s.shipTogether(ctx, txns)
	var following sync.WaitGroup
	defer following.Wait()
	for _, txn := range txns {
		t := &tracking{Shipper: s, txnID: txn.Attempt.TxnID}
		if slices.ContainsFunc(shipped, func(part bus.Part) bool { return part.TxnID == t.txnID }) {
			t.due = time.Now().Add(firstTimeout)
		}
		following.Go(func() {
			last, err := s.follow(ctx, t)
			ended(txn, last.Done, err)
		})
	}
}

// shipTogether returns the parts that are on their way. Whatever fails here fails again for
// a part alone, which reports it. A part that has had an attempt may be why that one ended.
func (s Shipper) shipTogether(ctx context.Context, txns []ledger.Txn) (parts []bus.Part) {
	if len(txns) < 2 {
		return nil
	}
	var all []byte
	for _, txn := range txns {
		if txn.Attempt.Number > 0 {
			continue
		}
		if content, err := s.read(ctx, txn); err == nil {
			all = append(all, content...)
			parts = append(parts, bus.Part{TxnID: txn.Attempt.TxnID, Source: txn.Source})
		}
	}
	if len(parts) < 2 {
		return nil
	}
	shipment := bus.Shipment{
		TxnID: parts[0].TxnID, Run: txns[0].Run, Restarts: txns[0].Restarts,
		Source: agent.Source{Size: int64(len(all))}, Parts: parts, Open: bus.InMemory(all),
	}
	if s.send(ctx, shipment) != nil {
		return nil
	}
	return parts
}

func (s Shipper) read(ctx context.Context, txn ledger.Txn) ([]byte, error) {
	source, err := s.Origin.Open(ctx, txn)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	content := make([]byte, txn.Source.Size)
	_, err = io.ReadFull(source, content)
	return content, err
}

func (s Shipper) send(ctx context.Context, shipment bus.Shipment) error {
	to, err := s.Run.Processors(ctx, shipment.TxnID)
	if err != nil {
		return err
	}
	return to.Send(ctx, shipment)
}

// follow sees a claimed source through, in as many parts as hints make of it, and returns the last commit.
func (s Shipper) follow(ctx context.Context, t *tracking) (batch.Effects, error) {
	for {
		txn, err := s.see(ctx, t)
		switch {
		case err != nil:
			return batch.Effects{}, contested(err)
		case txn.Next != 0:
			t = &tracking{Shipper: s, txnID: txn.Next}
		case txn.Aborts:
			return batch.Effects{}, agent.Fatal(fmt.Errorf("aborted, as on_cancel says, after %d cancelled batches in a row; the last was %s: %s",
				txn.Effects.AbortAfter, txn.Source.Name, txn.Effects.Cancelled))
		default:
			return txn.Effects, nil
		}
	}
}

func contested(err error) error {
	for _, refusal := range []error{ledger.ErrBusy, ledger.ErrStale, ledger.ErrClosed, ledger.ErrNotFound} {
		if errors.Is(err, refusal) {
			return ErrContested
		}
	}
	return err
}

// see takes a part that is claimed out of the ledger, or else gives up the claim.
func (s Shipper) see(ctx context.Context, t *tracking) (txn ledger.Txn, err error) {
	ctx, span := telemetry.Begin(ctx, t.txnID, "collect", "workflow", s.own().Scope.Workflow())
	// What has been published is disposed of even if the run is stopping.
	lasting := context.WithoutCancel(ctx)
	if txn, err = t.untilPublished(ctx); err == nil {
		err = s.finish(lasting, txn)
	}
	if err != nil {
		_ = s.Ledger.KeepClaim(lasting, t.txnID, false) // or else it runs out
	}
	return txn, span.End(err)
}

// own returns a part that has only what the run gives it.
func (s Shipper) own() batch.Part { return s.Run.Stamp(batch.Part{}) }

func (s Shipper) finish(ctx context.Context, txn ledger.Txn) error {
	if txn.Effects.Done {
		if err := s.Origin.Dispose(ctx, txn); err != nil {
			return fmt.Errorf("%s has been delivered, but not disposed of: %w", txn.Source.Name, err)
		}
	}
	crashpoint.Reach(crashpoint.Disposed)
	return s.Ledger.Forget(ctx, txn.Attempt.TxnID)
}

// MarksByKey returns the checkpoints of a collector, each under its source's key.
func MarksByKey(marks []agent.Mark) map[string]*agent.Mark {
	byKey := make(map[string]*agent.Mark, len(marks))
	for i, mark := range marks {
		byKey[mark.Key] = &marks[i]
	}
	return byKey
}

// Committer is the part of a ledger that CommitEmpty needs.
type Committer interface {
	ledger.Claims
	ledger.Attempts
}

// CommitEmpty takes an empty part through the whole protocol, with no processor. Once that has committed, no
// copy of its source's bytes can, so dispose may let go of them. It returns ErrContested if the source is under way.
func CommitEmpty(ctx context.Context, ldg Committer, part batch.Part, dispose func() error) error {
	claimed, err := ldg.Claim(ctx, []batch.Part{part}, nil)
	if errors.Is(err, ledger.ErrFull) {
		return ErrContested
	} else if err != nil {
		return contested(err)
	}
	txnID := claimed[0].Attempt.TxnID
	leased, err := ldg.Lease(ctx, part.By, txnID)
	if err != nil {
		return contested(err)
	}
	if _, err := ldg.Commit(ctx, ledger.Commit{Attempt: leased[0].Attempt, Effects: batch.Effects{Done: true}}); err != nil {
		return contested(err)
	}
	if err := dispose(); err != nil {
		return err
	}
	return errors.Join(ldg.MarkPublished(ctx, txnID), ldg.Forget(ctx, txnID))
}
