package main

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/bench/workload"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == launchCommand {
		exitOn(launch(os.Args[2:]))
		return
	}
	m.Run()
}

func TestOwnMemoryDoesNotCountAsTheTools(t *testing.T) {
	const held = 200 << 20
	ballast := bytes.Repeat([]byte{1}, held)
	used, err := measure(t.Context(), t.TempDir(), "log", []string{"true"})
	runtime.KeepAlive(ballast)
	if err != nil || used.PeakBytes == 0 || used.PeakBytes > held/2 {
		t.Errorf("got %+v, %v", used, err)
	}
}

func TestAWrongResultIsAnErrorAndNoFigure(t *testing.T) {
	idle, err := newWeir(os.Args[0], ".")
	if err != nil {
		t.Fatal(err)
	}
	idle.program = "true"
	nothing := contender{tool: idle, size: workload.Size{Records: 100, Files: 1, Prefixes: 10}}
	_, err = nothing.run(t.Context(), t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "expected the counts") || !strings.Contains(err.Error(), "lost") {
		t.Errorf("got %v", err)
	}
}

func TestAMissingPeerIsSkippedByName(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	if err := os.Symlink(os.Args[0], filepath.Join(bin, "mlr")); err != nil {
		t.Fatal(err)
	}
	contenders, skipped, err := plan(options{weir: os.Args[0], records: 2_000_000, runs: 1})
	want := []string{"weir, one core (taskset)", "weir, one file, one core (taskset)", "only reading and writing (sh)", "ClickHouse (chdb)", "Polars (polars)", "DuckDB (duckdb)", "Benthos (benthos)"}
	if err != nil || len(contenders) != 3 || contenders[2].size.Records != slowRecords || !slices.Equal(skipped, want) {
		t.Errorf("got %d contenders, skipped %q, %v", len(contenders), skipped, err)
	}
}

func TestToolsAreComparedByRecordsASecond(t *testing.T) {
	var printed strings.Builder
	err := report(&printed, []*contender{
		{name: "weir", size: workload.Size{Records: 2000, Files: 2}, best: usage{time.Second, 50e6}},
		{name: "same", size: workload.Size{Records: 2000, Files: 2}, best: usage{2 * time.Second, 200e6}},
		{name: "small", size: workload.Size{Records: 200, Files: 2}, best: usage{time.Second, 80e6}},
	}, nil)
	want := "same 2000 2 2.00 1000 200 2.00x 0.25x small 200 2 1.00 200 80 10.00x -"
	if got := strings.Join(strings.Fields(printed.String()), " "); !strings.Contains(got, want) || err != nil {
		t.Errorf("got %s, %v", &printed, err)
	}
}
