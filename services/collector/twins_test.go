package collector

import (
	"crypto/rand"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/ledger/sqlite"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rivals returns the passes of two collectors that have just begun their scans.
func rivals(t *testing.T) (a, b *pass) {
	ldg := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), time.Now))
	t.Cleanup(func() { ldg.Close() })
	begin := func() *pass {
		p := &pass{agent: plan.Collector{Name: "disk"}, Collection: &Collection{
			Service: &Service{Ledger: ldg, Status: ldg, Distributed: true}, run: &run.Run{Run: store.Run{Scope: "calls@default"}},
			watermarks: map[string]*watermark{"disk": {id: rand.Text()}},
		}}
		p.twinClaims = must(p.readTwinClaims(t.Context()))
		return p
	}
	return begin(), begin()
}

// finish takes a source to its end, unless the pass yields.
func finish(t *testing.T, p *pass, source agent.Source) error {
	ctx := t.Context()
	ldg := p.Ledger.(ledger.Ledger)
	txn := must(ldg.Claim(ctx, []batch.Part{{Scope: p.run.Scope, Collector: "disk", Source: source}}, nil))[0]
	txnID := txn.Attempt.TxnID
	if err := p.yieldToTwins(ctx, txn, nil); err != nil {
		return err
	}
	must(ldg.Commit(ctx, ledger.Commit{Attempt: must(ldg.Lease(ctx, "", txnID))[0].Attempt, Effects: batch.Effects{Done: true}}))
	return errors.Join(ldg.MarkPublished(ctx, txnID), p.Ledger.Forget(ctx, txnID))
}

func TestOfTwoCollectorsOnlyOneCommitsAFileOrItsCopy(t *testing.T) {
	file, copied := agent.Source{Key: "file", Identity: "1"}, agent.Source{Key: "copy", Identity: "2", Twins: []string{"1"}}
	for _, order := range [][]agent.Source{{file, copied}, {copied, file}} {
		a, b := rivals(t)
		if err := errors.Join(finish(t, a, order[0]), finish(t, a, agent.Source{Key: "other", Identity: "3"})); err != nil {
			t.Fatal(err)
		}
		if err := finish(t, b, order[1]); !errors.Is(err, ship.ErrContested) {
			t.Errorf("the %s after the %s: %v", order[1].Key, order[0].Key, err)
		}
	}
}

func TestAFileThatCommitsDuringAScanIsNotTakenUnderItsNewName(t *testing.T) {
	a, b := rivals(t)
	scan := agent.Scan{Ready: []agent.Source{{Key: "new", Identity: "1"}, {Key: "other", Identity: "2"}}}
	err := errors.Join(finish(t, a, agent.Source{Key: "old", Identity: "1"}), b.dropOvertaken(t.Context(), &scan, nil))
	if err != nil || len(scan.Ready) != 1 || scan.Ready[0].Key != "other" {
		t.Errorf("got %+v, %v", scan.Ready, err)
	}
}
