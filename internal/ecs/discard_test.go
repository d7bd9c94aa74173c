package ecs

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/store/sqlstore"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

// busyStore lets a batch commit just before a discard is written.
type busyStore struct {
	*sqlstore.Store
	commit func()
}

func (s busyStore) Discard(ctx context.Context, filter store.Filter, change store.Change) (int64, error) {
	s.commit()
	return s.Store.Discard(ctx, filter, change)
}

func TestWhatAReceiverMayHaveStaysOpenIfItArrivesDuringADiscard(t *testing.T) {
	kept, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer kept.Close()
	var txnID int64
	reject := func(causes ...udr.ErrorCode) {
		for _, cause := range causes {
			txnID++
			attempt := agent.Attempt{TxnID: txnID, Number: 1}
			entry := &batch.Entry{Kind: batch.RecordEntry, Scope: "calls@default", Errors: []udr.ErrorCode{cause}}
			if err := kept.StageEntries(t.Context(), attempt, []batch.Piece{{Number: 1, Entry: entry}}); err != nil {
				t.Fatal(err)
			}
			if _, err := kept.FinaliseEntries(t.Context(), attempt); err != nil {
				t.Fatal(err)
			}
		}
	}
	reject(udr.ErrorCode{Code: "NO_RATE"}, udr.ErrorCode{Code: batch.CodeRefused, Message: "400 Bad Request"})
	doubts := []udr.ErrorCode{{Code: batch.CodeMaybeSent}, {Code: batch.CodeRefused, Message: batch.Unanswered}}
	editor := Editor{Reader: Reader{Store: busyStore{kept, sync.OnceFunc(func() { reject(doubts...) })}}}

	discarded, err := editor.Discard(t.Context(), client.Discard{Select: client.Selection{Place: client.Place{Workflow: "calls"}}, Reason: "test calls"})
	if discarded != 2 || err != nil {
		t.Errorf("discarded %d: %v", discarded, err)
	}
	var open []udr.ErrorCode
	for entry, err := range kept.Entries(t.Context(), store.Filter{}) {
		if err != nil {
			t.Fatal(err)
		}
		open = append(open, entry.Cause())
	}
	if !slices.Equal(open, doubts) {
		t.Errorf("open: %v", open)
	}
}
