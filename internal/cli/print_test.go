package cli

import "testing"

func TestAMessageOfSeveralLinesReadsAsOneCell(t *testing.T) {
	got := formatCells([]any{oneLine("it failed:\nfirst\nsecond\x1b\n")})[0]
	if want := `it failed: first; second\x1b`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
