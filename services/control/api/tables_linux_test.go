package api_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// withDeckOutside deploys a workflow whose deck the services read from the path that it returns.
func withDeckOutside(t *testing.T) (a server, deck string) {
	a, dir := newAPI(t, ""), t.TempDir()
	must(a.Deploy(t.Context(), client.Deployment{Dir: dir, Files: map[string][]byte{"workflow.yaml": []byte(ratedFlow)}}))
	return a, filepath.Join(dir, "rates.csv")
}

func expectStartBy(t *testing.T, a server, deck string) {
	t.Helper()
	started := must(a.Start(t.Context(), client.Start{Workflow: "calls"}))
	checksum := must(a.Store.Run(t.Context(), started.ID)).Tables["rates"]
	if used := string(must(a.Store.File(t.Context(), checksum))); used != deck {
		t.Errorf("the run rates by %q", used)
	}
}

func TestARunWaitsForTheWriterOfItsDeck(t *testing.T) {
	a, deck := withDeckOutside(t)
	writer := must(os.Create(deck))
	must(writer.WriteString(firstDeck))
	time.AfterFunc(300*time.Millisecond, func() {
		must(writer.WriteString("447,0.2\n"))
		must(0, writer.Close())
	})
	expectStartBy(t, a, firstDeck+"447,0.2\n")
}

func TestARunWaitsForAWriterThatClosesItsDeckBetweenPieces(t *testing.T) {
	a, deck := withDeckOutside(t)
	whole := firstDeck + "447,0.2\n"
	must(0, os.WriteFile(deck, []byte(whole), 0o666))
	expectStartBy(t, a, whole)

	must(0, os.WriteFile(deck, []byte(firstDeck), 0o666))
	time.AfterFunc(300*time.Millisecond, func() { must(0, os.WriteFile(deck, []byte(whole), 0o666)) })
	expectStartBy(t, a, whole)
}

func TestARunThatNamesNoTableSourcesIsABaseline(t *testing.T) {
	a, deck := withDeckOutside(t)
	ctx := t.Context()
	must(a.Store.StartRun(ctx, store.Run{
		Scope: batch.ScopeOf("calls", ""), Started: time.Now(),
		Tables: map[string]string{"rates": must(a.Store.KeepFile(ctx, []byte(firstDeck+"447,0.2\n")))},
	}))
	must(0, os.WriteFile(deck, []byte(firstDeck), 0o666))
	must(0, os.Chtimes(deck, time.Time{}, time.Now().Add(-time.Hour)))

	_, err := a.Start(ctx, client.Start{Workflow: "calls"})
	expectError(t, err, "has lost 1 of its 3 prefixes (447)")
	for refused, err := range a.RefusedTables(ctx) {
		must(a.AcceptTable(ctx, must(refused, err).ID))
	}
	expectStartBy(t, a, firstDeck)
}
