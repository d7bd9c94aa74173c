package control_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// noEvents is a store that has no room for an event.
type noEvents struct{ store.Store }

func (noEvents) StageEvents(context.Context, agent.Attempt, []store.Event) error {
	return syscall.ENOSPC
}

func TestARunThatCannotBeginDoesNotStayRunning(t *testing.T) {
	a, dir := newAPI(t, ""), t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "workflow.yaml"), []byte("name: copy\nagents:\n  - disk: in\n  - write: out\n"), 0o600))
	record := store.Run{Scope: ledger.ScopeOf("copy", ""), Dir: dir, LogLevel: store.MaxLogLevel}
	w, release, err := a.Roster.Load(t.Context(), record)
	if err != nil {
		t.Fatal(err)
	}
	defer release()

	a.Store = noEvents{a.Store}
	if _, _, err := a.Begin(t.Context(), record, w, false); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("got %v", err)
	}
	if now := must(a.Store.Run(t.Context(), 1)); now.State != store.Failed || now.Message != syscall.ENOSPC.Error() {
		t.Errorf("the run is %s: %q", now.State, now.Message)
	}
}
