// Package ledgertest is the conformance suite that every ledger passes.
package ledgertest

import (
	"context"
	"errors"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

// Ledger is a ledger with the state that changes in its commits, and the statuses that its server keeps.
type Ledger interface {
	ledger.Ledger
	dedupe.Store
	ledger.Rewriter
	keyed.Store
	keyed.Rewriter
	status.Store
}

// Driver makes an empty ledger that takes its time from now. Each call of the function
// that it returns opens that ledger anew, as a process would after a crash.
type Driver func(t *testing.T, now func() time.Time) (open func() Ledger)

// Run runs the suite.
func Run(t *testing.T, driver Driver) {
	for _, cases := range []map[string]func(*fixture){claimCases, attemptCases, partCases, keyCases, keyedCases, rewriteCases} {
		for name, test := range cases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				f := &fixture{T: t, ctx: t.Context()}
				f.open = driver(t, f.now)
				f.Ledger = f.open()
				test(f)
			})
		}
	}
}

const (
	scope     = batch.Scope("calls@default")
	collector = "disk"
	day       = 24 * time.Hour
)

var (
	start   = time.Date(2026, 3, 26, 12, 0, 0, 0, time.UTC)
	nothing = batch.Effects{Position: agent.Position{Offset: 100}, Done: true}
)

type fixture struct {
	*testing.T
	Ledger
	ctx     context.Context
	open    func() Ledger
	elapsed atomic.Int64
}

func (f *fixture) now() time.Time       { return start.Add(time.Duration(f.elapsed.Load())) }
func (f *fixture) pass(d time.Duration) { f.elapsed.Add(int64(d)) }

// crash opens the ledger anew, once all leases have run out.
func (f *fixture) crash() {
	f.pass(batch.LeaseTime)
	f.Ledger = f.open()
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// got returns the answer of a call that must succeed.
func (f *fixture) got(answer any, err error) any {
	f.Helper()
	f.ok(err)
	return answer
}

func (f *fixture) refused(want, got error) {
	f.Helper()
	if !errors.Is(got, want) {
		f.Fatalf("got the error %v, want %v", got, want)
	}
}

func (f *fixture) equal(got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func second[T any](_ T, err error) error { return err }

func claimOn(key string) batch.Part {
	return batch.Part{Kind: batch.KindSources, Scope: scope, Run: 1, Collector: collector, Source: agent.Source{Key: key, Name: key + ".csv", Note: []byte{0, 0xff}, Size: 100}}
}

func (f *fixture) claim(key string) (txnID int64) {
	f.Helper()
	txn, err := f.claimOne(f.ctx, claimOn(key), nil)
	f.ok(err)
	return txn.Attempt.TxnID
}

func (f *fixture) lease(txnID int64) agent.Attempt {
	f.Helper()
	txn, err := f.leaseOne(f.ctx, txnID, "")
	f.ok(err)
	return txn.Attempt
}

// begin claims and leases a source.
func (f *fixture) begin(key string) agent.Attempt {
	f.Helper()
	return f.lease(f.claim(key))
}

func (f *fixture) commit(attempt agent.Attempt, effects batch.Effects) ledger.Txn {
	f.Helper()
	txn, err := f.commitOne(f.ctx, attempt, effects)
	f.ok(err)
	return txn
}

func (f *fixture) finish(txnID int64) {
	f.Helper()
	f.ok(f.MarkPublished(f.ctx, txnID))
	f.ok(f.Forget(f.ctx, txnID))
}

func (f *fixture) batch(txnID int64) ledger.Txn {
	f.Helper()
	txn, err := f.Txn(f.ctx, txnID)
	f.ok(err)
	return txn
}

func (f *fixture) marks(collector string) []agent.Mark {
	f.Helper()
	marks, err := f.Marks(f.ctx, scope, collector)
	f.ok(err)
	return marks
}

func only(txns []ledger.Txn, err error) (ledger.Txn, error) {
	if err != nil {
		return ledger.Txn{}, err
	}
	return txns[0], nil
}

func (f *fixture) claimOne(ctx context.Context, part batch.Part, seen *agent.Mark) (ledger.Txn, error) {
	return only(f.Claim(ctx, []batch.Part{part}, map[string]*agent.Mark{part.Source.Key: seen}))
}

func (f *fixture) leaseOne(ctx context.Context, txnID int64, holder string) (ledger.Txn, error) {
	return only(f.Lease(ctx, holder, txnID))
}

func (f *fixture) commitOne(ctx context.Context, attempt agent.Attempt, effects batch.Effects) (ledger.Txn, error) {
	return only(f.Commit(ctx, ledger.Commit{Attempt: attempt, Effects: effects}))
}
