package sqlite

import (
	"errors"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/ledger"
)

func TestACommitThatHasBegunSeesAnAbort(t *testing.T) {
	ctx := t.Context()
	l, err := Open(ctx, filepath.Join(t.TempDir(), "ledger.db"), time.Now)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	claimed, _ := l.Claim(ctx, []batch.Part{{Run: 1}}, nil)
	leased, _ := l.Lease(ctx, "", claimed[0].Attempt.TxnID)
	attempt := leased[0].Attempt

	var aborting sync.WaitGroup
	defer aborting.Wait()
	writing := make(chan struct{})
	aborting.Go(func() {
		err := l.db.Write(ctx, func(tx sqldb.Tx) error {
			close(writing)
			for committing := false; !committing; time.Sleep(time.Millisecond) {
				l.mu.Lock()
				committing = l.leases[attempt.TxnID].committing
				l.mu.Unlock()
			}
			return tx.Exec(`INSERT INTO closed_runs VALUES (1, true)`)
		})
		if err != nil {
			t.Error(err)
		}
	})
	<-writing
	if _, err := l.Commit(ctx, ledger.Commit{Attempt: attempt}); !errors.Is(err, ledger.ErrAborted) {
		t.Errorf("the commit returned %v", err)
	}
}
