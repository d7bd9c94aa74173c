package control_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/telemetry/export"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// A process can start its telemetry once.
var metrics = sync.OnceValue(func() http.Handler {
	handler, _, err := export.Start(context.Background(), "weir", io.Discard, slog.LevelError)
	return must(handler, err)
})

func awaitSeries(t *testing.T, patterns ...string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		scraped := httptest.NewRecorder()
		metrics().ServeHTTP(scraped, httptest.NewRequest("GET", "/metrics", nil))
		lacking := slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return regexp.MustCompile("(?m)^" + p + "$").Match(scraped.Body.Bytes()) })
		if len(lacking) == 0 {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("expected %q in:\n%s", lacking, scraped.Body)
		}
	}
}

func TestGaugesShowWhatIsWrong(t *testing.T) {
	a, calls := newFixture(t), batch.ScopeOf("calls", "")
	run := must(a.Store.StartRun(t.Context(), store.Run{Scope: calls, Served: true, Watch: true, Progress: store.Progress{State: store.Queued}}))
	must(a.Store.StartRun(t.Context(), store.Run{Scope: "meters@default", Progress: store.Progress{State: store.Failed}}))
	must(a.Ledger.Claim(t.Context(), []batch.Part{{Scope: calls, Run: run, Collector: "disk", Source: agent.Source{Key: "a"}, At: time.Now().Add(-time.Hour)}}, nil))
	must(0, a.Store.FinaliseEvents(t.Context(), agent.Attempt{TxnID: 1, Number: 1}, &batch.Audit{TxnID: 1, Scope: calls, Missing: 1}))

	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	serving.Go(func() { a.Serve(ctx) })
	awaitSeries(t, `weir_batches_active{state="open"} 1`, `weir_source_wait_seconds{workflow="calls"} 36\d\d`, `weir_unbalanced_batches{workflow="calls"} 1`,
		`weir_runs_held{workflow="calls"} 1`, `weir_runs_failed{workflow="calls"} 0`, `weir_runs_failed{workflow="meters"} 1`,
		`weir_instances{role="processor"} 0`, `weir_server_up{server="ledger"} 1`)

	must(0, a.Ledger.(io.Closer).Close())
	awaitSeries(t, `weir_server_up{server="ledger"} 0`, `weir_server_up{server="store"} 1`, `weir_runs_failed{workflow="meters"} 1`)
}
