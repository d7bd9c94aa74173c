package cli_test

import (
	"io"
	"strings"
	"testing"

	"github.com/weir/weir/internal/cli"
)

func TestAFlushRefusesAFolderThatItWouldNotUse(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, step := range []struct {
		line, problem string
		code          int
	}{
		{line: "init --example rate-calls"},
		{line: "init --example wells"},
		{line: "run rate-calls --data data"},
		{line: "aggregates flush rate-calls --data data --dir rate-calls"},
		{"aggregates flush rate-calls --data data --dir wells", "wells holds the workflow wells, not rate-calls", 1},
		{"aggregates flush rate-calls --server http://127.0.0.1:0 --dir rate-calls", "leave out --dir", 2},
	} {
		var problems strings.Builder
		if code := cli.Execute(strings.Fields(step.line), io.Discard, &problems, nil); code != step.code || !strings.Contains(problems.String(), step.problem) {
			t.Fatalf("weir %s: exit code %d: %s", step.line, code, &problems)
		}
	}
}
