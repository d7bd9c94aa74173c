package e2e

import (
	"encoding/json"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

func TestLong_TryingAChange(t *testing.T) { runScenarios(t, "testdata/change", exampleDir) }

func TestEveryExamplePassesItsOwnTests(t *testing.T) {
	t.Parallel()
	examples, err := filepath.Glob("../examples/*/workflow.yaml")
	if err != nil || len(examples) == 0 {
		t.Fatalf("found no example: %v", err)
	}
	for _, example := range examples {
		// Reading the files here has go test run this again when one of them changes.
		if err := os.CopyFS(t.TempDir(), os.DirFS(filepath.Dir(example))); err != nil {
			t.Fatal(err)
		}
		if output, err := exec.Command("weir", "test", example).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", example, err, output)
		}
	}
}

func TestDiffOfTwoDecksIsExactlyTheCallsThatGainARate(t *testing.T) {
	t.Parallel()
	j, temporary := newJob(t, 10_000, 4), t.TempDir()
	before, _ := j.list(".")
	p := j.command("weir", "diff", ".", ".", "--new-var", "rates=rates-fixed.csv", "--show", "10000", "--json")
	p.Env = append(p.Environ(), "TMPDIR="+temporary)
	j.must(p.Run())
	var report struct {
		Added, Removed, Changed, Unchanged int
		Outputs                            map[string]struct {
			Totals map[string]struct{ Change string }
			Sample []struct{ Record []struct{ Value string } }
		}
	}
	j.must(json.Unmarshal([]byte(p.stdout.String()), &report))

	content, err := os.ReadFile(j.path("expected-replay.csv"))
	j.must(err)
	want, total := strings.Split(strings.TrimSpace(string(content)), "\n")[1:], new(big.Rat)
	for _, row := range want {
		charge, _ := new(big.Rat).SetString(row[strings.LastIndexByte(row, ',')+1:])
		total.Add(total, charge)
	}
	var got []string
	for _, added := range report.Outputs["write"].Sample {
		var cells []string
		for _, field := range added.Record {
			cells = append(cells, field.Value)
		}
		got = append(got, strings.Join(cells, ","))
	}
	if !slices.Equal(got, want) || report.Added != len(want) || report.Removed+report.Changed != 0 || report.Unchanged != j.expected.Out {
		t.Errorf("expected only these to be added to %d:\n%s\n%s", j.expected.Out, content, p)
	}
	if change := report.Outputs["write"].Totals["charge"].Change; change != total.FloatString(4) {
		t.Errorf("the charges move by %s, not by %s", change, total.FloatString(4))
	}

	after, hidden := j.list(".")
	left, _, err := scenario.List(temporary)
	j.must(err)
	if !slices.Equal(after, before) || len(hidden)+len(left) > 0 {
		t.Errorf("it has left something behind: %v %v %v", after, hidden, left)
	}
}
