package api_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

// answerOf calls a route that pkg/client lacks, on a server with no users.
func answerOf[T any](t *testing.T, a server, method, path string, body any) (decoded T) {
	t.Helper()
	answer := a.ask(method, "http://localhost/v1"+path, string(must(json.Marshal(body))), "Content-Type: application/json")
	if err := json.Unmarshal(answer.Body.Bytes(), &decoded); err != nil || answer.Code != 200 {
		t.Fatalf("%s %s: %d %s", method, path, answer.Code, answer.Body)
	}
	return decoded
}

func TestFlowTakesInABatchThatCommitsAfterLaterOnes(t *testing.T) {
	a, noon := newAPI(t, ""), time.Date(2026, 3, 27, 12, 0, 0, 0, time.UTC)
	commit := func(txnID int64, scope batch.Scope, version int, after time.Duration, records int64) {
		b := batch.Balance{In: records, Out: records}
		must(0, a.Store.FinaliseEvents(t.Context(), agent.Attempt{TxnID: txnID, Number: 1}, &batch.Audit{
			TxnID: txnID, Scope: scope, Version: version, Committed: noon.Add(after), Balance: batch.Sheet{Total: b, Agents: []batch.AgentBalance{{Agent: "decode", Balance: b}}},
		}))
	}
	expect := func(query, want string) {
		t.Helper()
		flow := answerOf[struct {
			Steps []struct {
				Start   time.Time
				Balance client.Balance
			}
			Agents []client.AgentBalance
		}](t, a, "GET", "/flow?"+query, nil)
		var got string
		for _, step := range flow.Steps {
			got += fmt.Sprint(step.Start.Format("15:04="), step.Balance.In, " ")
		}
		for _, line := range flow.Agents {
			got += fmt.Sprint(line.Agent, "=", line.Out)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	commit(2, "calls@default", 1, 0, 1)
	commit(3, "calls@test", 1, 0, 10)
	commit(store.BucketSize+1, "calls@default", 2, 61*time.Minute, 100)
	commit(store.BucketSize+2, "meters@default", 1, 62*time.Minute, 1000)
	expect("step=60", "12:00=1 13:00=1100 ")
	commit(1, "calls@default", 1, 59*time.Minute, 2)
	expect("step=60", "12:00=3 13:00=1100 ")
	expect("workflow=calls&version=1", "00:00=103 decode=3")
	expect("context=test", "00:00=10 ")
	expect("step=1&from=2026-03-27T12:59:00Z&to=2026-03-27T13:02:00Z", "12:59=2 13:01=100 ")
}

func TestAnOriginComesOnlyFromASourceThatIsUnchanged(t *testing.T) {
	const content = "first\nsecond\nthird\n"
	a := newAPI(t, "")
	source := filepath.Join(t.TempDir(), "calls.csv")
	attempt := agent.Attempt{TxnID: 1, Number: 1}
	entry := &batch.Entry{Kind: batch.RecordEntry, Source: source, Line: 2, Offset: int64(len("first\n"))}
	must(0, a.Store.StageEntries(t.Context(), attempt, []batch.Piece{{Number: 1, Data: []byte("as stored"), Entry: entry}}))
	must(a.Store.FinaliseEntries(t.Context(), attempt))
	must(0, a.Store.FinaliseEvents(t.Context(), attempt, &batch.Audit{TxnID: 1, Source: source, To: int64(len(content)), Checksum: xxhash.Sum64String(content)}))
	for now, want := range map[string]string{content: "second", content + "more\n": "second", "first\nsecret\nthird\n": "as stored", "": "as stored"} {
		must(0, os.WriteFile(source, []byte(now), 0o600))
		if got := answerOf[struct{ Bytes []byte }](t, a, "GET", "/ecs/entries/1/origin", nil); string(got.Bytes) != want {
			t.Errorf("from %q: got %q, want %q", now, got.Bytes, want)
		}
	}

	must(0, os.WriteFile(source, []byte(content), 0o600))
	must(0, a.Store.ChangeAudit(t.Context(), 1, func(audit *batch.Audit) error {
		audit.Erased = true
		return nil
	}))
	got := answerOf[struct {
		Bytes    []byte
		Withheld string
	}](t, a, "GET", "/ecs/entries/1/origin", nil)
	if string(got.Bytes) != "as stored" || got.Withheld == "" {
		t.Errorf("after an erasure: got %q, withheld %q", got.Bytes, got.Withheld)
	}
}
