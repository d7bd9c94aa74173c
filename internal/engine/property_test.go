package engine_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/udr"
)

func TestMain(m *testing.M) {
	// The command line can still choose other values.
	must(0, flag.Set("rapid.seed", "1"))
	must(0, flag.Set("rapid.checks", "2000"))
	must(0, flag.Set("rapid.nofailfile", "true"))
	os.Exit(m.Run())
}

// drawGraph links agents at random, and mostly to later ones, so that many graphs are valid.
func drawGraph(t *rapid.T) []plan.Spec {
	size := rapid.IntRange(1, 5).Draw(t, "size")
	var nodes []plan.Spec
	for i := range size {
		value := rapid.SampledFrom([]any{
			obey, pass, keeper(obey), obey, pass, encoder, new(sink), new(byteSink), decoder{}, collector{},
		}).Draw(t, "agent")
		first := rapid.SampledFrom([]int{i + 1, i + 1, i + 1, 0}).Draw(t, "first target")
		var links []string
		for _, target := range rapid.SliceOfNDistinct(rapid.IntRange(first, size), 0, min(3, size-first+1), rapid.ID).Draw(t, "targets") {
			links = append(links, fmt.Sprint(target))
		}
		nodes = append(nodes, node(fmt.Sprint(i), value, links...))
	}
	return decoded(append(nodes, node(fmt.Sprint(size), new(sink)))...)
}

func TestAnyGraphIsRefusedOrAccountsForEveryRecord(t *testing.T) {
	const words = "pass drop split duplicate report defer reject ?"
	ran := 0
	rapid.Check(t, func(rt *rapid.T) {
		checked, problems := plan.New(plan.Graph{Nodes: drawGraph(rt), Types: new(udr.Registry)})
		for _, problem := range problems {
			if !problem.Warning {
				return
			}
		}
		ran++
		r := &rig{Pipeline: must(engine.New(checked))}
		result := must(r.Run(t.Context(), r.job(words)))
		total := result.Balance.Total
		if err := result.Balance.Check(); err != nil || result.Cancelled != nil {
			rt.Fatal(err, result.Cancelled)
		}
		if total.In != int64(len(strings.Fields(words))) || total.Errors+total.Deferred != int64(len(r.kept)) {
			rt.Fatalf("%s, with %v kept", terms(total), r.kept)
		}
	})
	if ran == 0 {
		t.Error("no graph was valid")
	}
}
