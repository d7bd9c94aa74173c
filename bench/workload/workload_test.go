package workload_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/bench/workload"
)

func generate(t *testing.T, files int) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := workload.Generate(dir, workload.Size{Records: 5000, Files: files, Prefixes: 100, Seed: 1}); err != nil {
		t.Fatal(err)
	}
	return dir
}

func readAll(t *testing.T, dir, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	var all strings.Builder
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(content)
	}
	return all.String()
}

func TestTheCountsBalanceAndHaveEveryOutcome(t *testing.T) {
	c, err := workload.Expected(generate(t, 1))
	if err != nil || c.In != 5000 || c.Out+c.Filtered+c.Duplicates+c.Errors != c.In || min(c.Out, c.Filtered, c.Duplicates, c.Errors) == 0 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestTheRecordsDoNotDependOnTheNumberOfFiles(t *testing.T) {
	one, seven := readAll(t, generate(t, 1), "in/*.csv"), readAll(t, generate(t, 7), "in/*.csv")
	if one != seven || strings.Count(one, "\n") != 5000 {
		t.Error("one file and seven files should hold the same 5000 lines")
	}
}

func TestCheckFindsEachKindOfFault(t *testing.T) {
	dir := generate(t, 1)
	right, replay := readAll(t, dir, "expected.csv"), readAll(t, dir, "expected-replay.csv")
	firstRow := strings.SplitAfter(right, "\n")[1]
	for name, c := range map[string]struct {
		files    map[string]string
		replayed bool
		want     string
	}{
		"right":    {files: map[string]string{"a.csv": right, ".unfinished.csv": right}},
		"replayed": {files: map[string]string{"a.csv": right, "b.csv": replay}, replayed: true},
		"lost":     {files: map[string]string{"a.csv": strings.Replace(right, firstRow, "", 1)}, want: "1 lost, 0 repeated, 0 wrong"},
		"repeated": {files: map[string]string{"a.csv": right, "b.csv": firstRow}, want: "0 lost, 1 repeated, 0 wrong"},
		"wrong":    {files: map[string]string{"a.csv": right + "x\n"}, want: "0 lost, 0 repeated, 1 wrong"},
	} {
		t.Run(name, func(t *testing.T) {
			out := t.TempDir()
			for name, content := range c.files {
				if err := os.WriteFile(filepath.Join(out, name), []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			err := workload.Check(dir, out, c.replayed)
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
