package control_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/agents/disk"
	"github.com/weir/weir/internal/agents/write"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/sqlite"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	storesqlite "github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a control service with no other service beside it, and what it works on.
type fixture struct {
	*control.Service
	control.Config
}

func newFixture(t *testing.T) fixture {
	kept := must(storesqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db")))
	ldg := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), time.Now))
	t.Cleanup(func() { kept.Close(); ldg.Close() })
	catalog := workflow.Catalog{Agents: []agent.Factory{disk.Factory, write.Factory}}
	cache := &run.Cache{Store: kept, State: ldg, Status: ldg, Catalog: catalog, System: must(system.Load(""))}
	config := control.Config{Store: kept, Ledger: ldg, State: ldg, Status: ldg, Cache: cache}
	return fixture{control.New(config), config}
}

// noEvents is a store that has no room for an event.
type noEvents struct{ store.Store }

func (noEvents) StageEvents(context.Context, agent.Attempt, []batch.Event) error {
	return syscall.ENOSPC
}

func TestARunThatCannotBeginDoesNotStayRunning(t *testing.T) {
	a, dir := newFixture(t), t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "workflow.yaml"), []byte("name: copy\nagents:\n  - disk: in\n  - write: out\n"), 0o600))
	record := store.Run{Scope: batch.ScopeOf("copy", ""), Dir: dir, LogLevel: batch.MaxLogLevel}
	w, release, err := a.Cache.Load(t.Context(), record)
	if err != nil {
		t.Fatal(err)
	}
	defer release()

	a.Store = noEvents{a.Store}
	a.Service = control.New(a.Config)
	if _, _, err := a.Starter.Begin(t.Context(), record, w, false); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("got %v", err)
	}
	if now := must(a.Store.Run(t.Context(), 1)); now.State != store.Failed || now.Message != syscall.ENOSPC.Error() {
		t.Errorf("the run is %s: %q", now.State, now.Message)
	}
}

// begin starts a run of a workflow that copies files, with some more lines.
func (a fixture) begin(t *testing.T, record store.Run, lines string) *run.Run {
	record.Scope, record.Dir = batch.ScopeOf("copy", ""), t.TempDir()
	must(0, os.WriteFile(filepath.Join(record.Dir, "workflow.yaml"), []byte("name: copy\nagents: [disk: in, write: out]\n"+lines), 0o600))
	w, release, err := a.Cache.Load(t.Context(), record)
	must(0, err)
	r, done, err := a.Starter.Begin(t.Context(), record, w, false)
	must(0, err)
	t.Cleanup(func() { done(); release() })
	return r
}

func TestAReplayLeavesTheQueueLimitAlone(t *testing.T) {
	a := newFixture(t)
	live := a.begin(t, store.Run{}, "queue_limit: 3")
	a.begin(t, store.Run{Replay: new(store.Replay)}, "queue_limit: 50")
	if queue := must(a.Ledger.Queue(t.Context(), live.Scope)); queue.Limit != 3 {
		t.Errorf("the limit is %d", queue.Limit)
	}
}

func TestABatchThatALiveRunIsPublishingIsNoAlarm(t *testing.T) {
	a, ctx := newFixture(t), t.Context()
	r := a.begin(t, store.Run{}, "")
	claimed := must(a.Ledger.Claim(ctx, []batch.Part{{Scope: r.Scope, Run: r.ID, Collector: "disk", Source: agent.Source{Key: "a"}}}, nil))[0]
	must(a.Ledger.Commit(ctx, ledger.Commit{Attempt: must(a.Ledger.Lease(ctx, "", claimed.Attempt.TxnID))[0].Attempt, Effects: batch.Effects{Done: true}}))
	for dead, want := range map[bool]int{false: 0, true: 1} {
		a.Unsettled.Unattended = dead
		if alarms := must(a.Unsettled.List(ctx, client.Place{})); len(alarms) != want {
			t.Errorf("if the run has died is %v, the alarms are %q", dead, alarms)
		}
	}
}
