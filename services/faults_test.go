package services_test

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	ledgersqlite "github.com/weir/weir/internal/ledger/sqlite"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// fault is what happens to a process at one visit of one step.
type fault struct {
	step  string
	visit int
	kind  string
}

// The kinds of fault. After a crash and during a freeze, a second process is at work.
const (
	refusal    = "a refusal"
	lostAnswer = "a lost answer"
	crash      = "a crash"
	freeze     = "a freeze"
)

var errDead = retry.Transient(errors.New("the process is dead"))

// step does something that changes the world, the ledger or the store, unless the fault strikes.
func (p *process) step(name string, do func() error) error {
	if p.dead.Load() {
		return errDead
	}
	if !p.strikes(name) {
		return do()
	}
	switch p.fault.kind {
	case lostAnswer:
		_ = do()
	case crash:
		_ = do()
		p.dead.Store(true)
		p.kill()
		p.start(fault{})
	case freeze:
		p.start(fault{})
		time.Sleep(3 * batch.LeaseTime)
		return do()
	}
	return retry.Transient(errors.New("the server cannot be reached"))
}

func (p *process) strikes(step string) (now bool) {
	_ = p.with(func() {
		p.visits[step]++
		now = step == p.fault.step && p.visits[step] == p.fault.visit
	})
	return now
}

func answer[T any](p *process, name string, do func() (T, error)) (T, error) {
	var answer, none T
	err := p.step(name, func() (err error) {
		answer, err = do()
		return err
	})
	if retry.IsTransient(err) {
		return none, err
	}
	return answer, err
}

type faultyLedger struct {
	*ledgersqlite.Ledger
	p *process
}

func (w faultyLedger) Claim(ctx context.Context, parts []batch.Part, seen map[string]*agent.Mark) ([]ledger.Txn, error) {
	return answer(w.p, "claim", func() ([]ledger.Txn, error) { return w.Ledger.Claim(ctx, parts, seen) })
}

func (w faultyLedger) Reclaim(ctx context.Context, txnID int64) (ledger.Txn, error) {
	return answer(w.p, "reclaim", func() (ledger.Txn, error) { return w.Ledger.Reclaim(ctx, txnID) })
}

func (w faultyLedger) KeepClaim(ctx context.Context, txnID int64, keep bool) error {
	return w.p.step("keep claim", func() error { return w.Ledger.KeepClaim(ctx, txnID, keep) })
}

func (w faultyLedger) KeepShipment(ctx context.Context, txnID int64, keep bool) error {
	return w.p.step("keep shipment", func() error { return w.Ledger.KeepShipment(ctx, txnID, keep) })
}

func (w faultyLedger) Lease(ctx context.Context, holder string, txnIDs ...int64) ([]ledger.Txn, error) {
	return answer(w.p, "lease", func() ([]ledger.Txn, error) { return w.Ledger.Lease(ctx, holder, txnIDs...) })
}

func (w faultyLedger) ClaimKeys(ctx context.Context, attempt agent.Attempt, set dedupe.Set, claims []agent.KeyClaim) error {
	return w.p.step("claim keys", func() error { return w.Ledger.ClaimKeys(ctx, attempt, set, claims) })
}

func (w faultyLedger) StageChunk(ctx context.Context, chunk batch.Chunk, data []byte) error {
	return w.p.step("stage chunk", func() error { return w.Ledger.StageChunk(ctx, chunk, data) })
}

func (w faultyLedger) ChunkData(ctx context.Context, id batch.ChunkID) ([]byte, error) {
	return answer(w.p, "read chunk", func() ([]byte, error) { return w.Ledger.ChunkData(ctx, id) })
}

func (w faultyLedger) Release(ctx context.Context, attempt agent.Attempt, failure *ledger.Failure) error {
	return w.p.step("release", func() error { return w.Ledger.Release(ctx, attempt, failure) })
}

func (w faultyLedger) Commit(ctx context.Context, parts ...ledger.Commit) ([]ledger.Txn, error) {
	return answer(w.p, "commit", func() ([]ledger.Txn, error) { return w.Ledger.Commit(ctx, parts...) })
}

func (w faultyLedger) MarkPublished(ctx context.Context, txnID int64) error {
	return w.p.step("mark published", func() error { return w.Ledger.MarkPublished(ctx, txnID) })
}

func (w faultyLedger) Forget(ctx context.Context, txnID int64) error {
	return w.p.step("forget", func() error { return w.Ledger.Forget(ctx, txnID) })
}

type faultyStore struct {
	store.Store
	p *process
}

func (w faultyStore) StageEntries(ctx context.Context, attempt agent.Attempt, pieces []batch.Piece) error {
	return w.p.step("stage entries", func() error { return w.Store.StageEntries(ctx, attempt, pieces) })
}

func (w faultyStore) FinaliseEntries(ctx context.Context, winner agent.Attempt) (int64, error) {
	return answer(w.p, "finalise entries", func() (int64, error) { return w.Store.FinaliseEntries(ctx, winner) })
}

func (w faultyStore) StageTrail(ctx context.Context, attempt agent.Attempt, page trail.Page) error {
	return w.p.step("stage trail", func() error { return w.Store.StageTrail(ctx, attempt, page) })
}

func (w faultyStore) FinaliseEvents(ctx context.Context, winner agent.Attempt, audit *batch.Audit, more ...batch.Event) error {
	return w.p.step("audit", func() error { return w.Store.FinaliseEvents(ctx, winner, audit, more...) })
}

func (w faultyStore) Bind(ctx context.Context, key string, filter store.Filter, limit int) (int, error) {
	return answer(w.p, "bind", func() (int, error) { return w.Store.Bind(ctx, key, filter, limit) })
}

func (w faultyStore) CloseEntries(ctx context.Context, key string, txnID int64) error {
	return w.p.step("close entries", func() error { return w.Store.CloseEntries(ctx, key, txnID) })
}

func (w faultyStore) UpdateRun(ctx context.Context, id int64, restarts int, change func(*store.Progress)) error {
	return w.p.step("update run", func() error { return w.Store.UpdateRun(ctx, id, restarts, change) })
}

type faultyShipments struct {
	bus.Shipments
	p *process
}

func (w faultyShipments) Send(ctx context.Context, shipment bus.Shipment) error {
	return w.p.step("ship", func() error { return w.Shipments.Send(ctx, shipment) })
}
