package api_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

func TestARerateIsRefusedWhileAnotherIsUnderWay(t *testing.T) {
	a := newAPI(t, "")
	ctx := t.Context()
	scope := batch.ScopeOf("rows", "")
	must(a.Deploy(ctx, client.Deployment{Dir: t.TempDir(), Files: map[string][]byte{"workflow.yaml": []byte(`name: rows
types: { Row: { id: string, n: int } }
amounts: [n]
agents:
  - disk: in
  - decode: { format: csv, type: Row }
  - encode: csv
  - write: out
`)}}))
	rater := must(a.Store.StartRun(ctx, store.Run{Scope: scope, Version: 1, Started: time.Now()}))
	must(0, a.Store.FinaliseEvents(ctx, agent.Attempt{TxnID: 1, Number: 1}, &batch.Audit{
		TxnID: 1, Scope: scope, Run: rater, Committed: time.Now(), To: 10, Basis: &batch.Basis{Generation: batch.Generation{Run: rater}},
	}))

	if started := must(a.Rerate(ctx, client.Rerate{Workflow: "rows"})); len(started) != 1 {
		t.Fatalf("the first has started %+v", started)
	}
	started, err := a.Rerate(ctx, client.Rerate{Workflow: "rows"})
	if problem, refused := errors.AsType[*client.Problem](err); !refused || problem.Status != http.StatusConflict || !strings.Contains(problem.Detail, "is rating rows again") {
		t.Errorf("the second has started %+v, with the error %v", started, err)
	}
	if _, err := a.Rerate(ctx, client.Rerate{Workflow: "rows", Preview: true}); err != nil {
		t.Errorf("a preview was refused: %v", err)
	}
}
