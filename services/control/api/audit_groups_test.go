package api_test

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

func TestGroupsFromTheTallyAreThoseOfTheAudits(t *testing.T) {
	a, start := newAPI(t, ""), time.Date(2026, 3, 27, 0, 0, 0, 0, time.UTC)
	commit := func(n int64) {
		attempt := agent.Attempt{TxnID: n * store.BucketSize / 8, Number: 1}
		audit := &batch.Audit{
			TxnID: attempt.TxnID, Scope: []batch.Scope{"calls@default", "calls@test", "meters@default"}[n%3], Run: 1 + n%2, Committed: start.Add(time.Duration(n) * 2 * time.Hour),
			Balance: batch.Sheet{Total: batch.Balance{In: n + 1, Out: n, Errors: 1}, Totals: map[string]udr.Decimal{"charge": udecimal.MustFromInt64(n, 2)}},
		}
		switch n {
		case 9:
			audit.Balance.Total.In++
		case 20:
			audit.Missing = 1
		case 26:
			audit.Cancelled = "bad trailer"
		}
		if n != 3 && n != 40 { // whose entries ECS does not know
			entry := &batch.Entry{Kind: batch.RecordEntry, Scope: audit.Scope}
			must(0, a.Store.StageEntries(t.Context(), attempt, []batch.Piece{{Number: 1, Entry: entry}}))
			must(a.Store.FinaliseEntries(t.Context(), attempt))
		}
		must(0, a.Store.FinaliseEvents(t.Context(), attempt, audit))
	}
	for n := range int64(48) {
		if n != 0 && n != 32 {
			commit(n)
		}
	}
	answerOf[any](t, a, "GET", "/flow", nil) // which adds up the tally
	commit(32)
	commit(60)
	must(a.Store.Discard(t.Context(), store.Filter{Place: store.Place{Workflow: "meters"}}, store.Change{}))

	groups := func(query string) []client.AuditGroup {
		return answerOf[client.Page[client.AuditGroup]](t, a, "GET", "/audits/groups?"+query, nil).Items
	}
	for _, by := range []string{"day", "workflow"} {
		for _, place := range []string{"", "workflow=calls", "context=test", "run=2", "from=2026-03-28T03:00:00Z&to=2026-03-30T13:00:00Z"} {
			query := fmt.Sprint("by=", by, "&", place)
			// To verify, every audit is read.
			if tallied, read := groups(query), groups(query+"&verify=true"); len(read) == 0 || !reflect.DeepEqual(tallied, read) {
				t.Errorf("%s:\n got %+v\nwant %+v", query, tallied, read)
			}
		}
	}
	if calls := groups("by=workflow")[0]; calls.Batches != 16 || calls.Totals["charge"] != "4.2" || calls.Fault != "batch 192: it has sent 1 entries to ECS, which knows of 0" {
		t.Errorf("got %+v", calls)
	}
}
