package api_test

import (
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

const stoppedReplay = "stopped"

var rowsScope = batch.ScopeOf("rows", "")

// withBoundEntry returns an API whose one entry is as a replay leaves it that was stopped before its claim.
func withBoundEntry(t *testing.T) server {
	a, attempt := newAPI(t, ""), agent.Attempt{TxnID: 100, Number: 1}
	record := udr.New(must(udr.RecordType("Row", udr.Field{Name: "n", Type: udr.IntType})))
	record.Put(0, udr.IntValue(1))
	data := codec.Append(nil, record)
	must(0, a.Store.StageEntries(t.Context(), attempt, []batch.Piece{{Number: 1, Data: data, Entry: &batch.Entry{
		Scope: rowsScope, Time: time.Now(), Kind: batch.RecordEntry, Errors: []udr.ErrorCode{{Code: "ODD"}}, Size: int64(len(data)),
	}}}))
	must(a.Store.FinaliseEntries(t.Context(), attempt))
	must(a.Store.Bind(t.Context(), stoppedReplay, store.Filter{}, 1))
	return a
}

func setN(value string, preview bool) client.Edit {
	return client.Edit{Select: client.Selection{Code: "ODD", Where: []string{"n=1"}}, Set: map[string]string{"n": value}, Preview: preview}
}

func TestOnlyAnEditThatIsMadeFreesAStoppedReplay(t *testing.T) {
	a, ctx := withBoundEntry(t), t.Context()
	isBound := func() bool { return len(must(a.Store.CountEntries(ctx, store.Filter{BoundTo: stoppedReplay}))) > 0 }
	before := must(a.Ledger.Identity(ctx))

	if shown := must(a.Edit(ctx, setN("2", true))); shown.Changed != 1 || len(shown.Samples) != 1 {
		t.Errorf("the preview shows %+v", shown)
	}
	if !isBound() || must(a.Ledger.Identity(ctx)) != before {
		t.Fatal("the preview has freed the entry")
	}
	if _, err := a.Edit(ctx, setN("two", false)); err == nil || !isBound() {
		t.Fatalf("an edit that no record can take has freed the entry, with the error %v", err)
	}
	if edited := must(a.Edit(ctx, setN("2", false))); edited.Changed != 1 || isBound() {
		t.Errorf("the edit has made %+v", edited)
	}
}

func TestAPreviewIsRefusedWhereItsEditWouldBe(t *testing.T) {
	a, ctx := withBoundEntry(t), t.Context()
	expectRefusals := func(when string) {
		for _, preview := range []bool{true, false} {
			if _, err := a.Edit(ctx, setN("2", preview)); err == nil || !strings.Contains(err.Error(), "a replay that has not finished") {
				t.Errorf("%s, with preview %v: got %v", when, preview, err)
			}
		}
	}
	claim := batch.Part{Scope: rowsScope, Kind: batch.KindReplay, Collector: batch.KindReplay.Collector(), Source: agent.Source{Key: stoppedReplay, Size: 2}, Replay: new(batch.Replay)}
	txnID := must(a.Ledger.Claim(ctx, []batch.Part{claim}, nil))[0].Attempt.TxnID
	expectRefusals("once the replay has a batch")

	must(a.Ledger.Commit(ctx, ledger.Commit{Attempt: must(a.Ledger.Lease(ctx, "test", txnID))[0].Attempt, Effects: batch.Effects{Position: agent.Position{Offset: 1}}}))
	must(0, a.Ledger.MarkPublished(ctx, txnID))
	must(0, a.Ledger.Forget(ctx, txnID))
	expectRefusals("once a part of it has committed")
}
