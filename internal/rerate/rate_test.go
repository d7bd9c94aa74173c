package rerate_test

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/internal/agents/decode"
	"github.com/weir/weir/internal/agents/disk"
	"github.com/weir/weir/internal/agents/encode"
	"github.com/weir/weir/internal/agents/write"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/rerate"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const (
	rowsWorkflow = `name: rows
types: { Row: { id: string, n: int } }
amounts: [n]
agents:
  - disk: in
  - decode: { format: csv, type: Row }
  - encode: csv
  - write: out
`
	rows = "id,n\na,1\n"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// oneFile is a store in which every file has the same content, or fails to be read.
type oneFile struct {
	store.Store
	content string
	err     error
}

func (f *oneFile) File(context.Context, string) ([]byte, error) { return []byte(f.content), f.err }

// newRating returns that of a batch of rows, and the store that holds its workflow.
func newRating(t *testing.T) (rerate.Rating, *oneFile) {
	kept := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db")))
	t.Cleanup(func() { kept.Close() })
	files := &oneFile{Store: kept, content: rowsWorkflow}
	cache := &run.Cache{Store: files, System: must(system.Load("")), Catalog: workflow.Catalog{
		Agents:  []agent.Factory{disk.Factory, decode.Factory, encode.Factory, write.Factory},
		Formats: format.Catalog{Formats: []format.Format{csv.Format}},
	}}
	record := store.Run{Scope: batch.ScopeOf("rows", ""), Dir: t.TempDir(), Recipe: store.Recipe{Files: map[string]string{"workflow.yaml": "any"}}}
	record.ID = must(kept.StartRun(t.Context(), record))
	w, release, err := cache.Load(t.Context(), record)
	if err != nil {
		t.Fatal(err)
	}
	r, done := cache.Add(record, w)
	t.Cleanup(func() { done(); release() })
	return rerate.Rating{
		History: rerate.History{{TxnID: 1, To: int64(len(rows)), Trail: new(batch.Trail), Basis: &batch.Basis{Generation: record.Generation(), Bytes: "disk"}}},
		Store:   files, Run: r,
		Open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(rows)), nil },
	}, files
}

func TestAFailureToLoadThePreviousWorkflowKeepsItsCause(t *testing.T) {
	rating, files := newRating(t)
	for _, files.err = range []error{retry.Transient(errors.New("the store is away")), context.Canceled} {
		if _, err := rating.Preview(t.Context(), false); !errors.Is(err, files.err) || retry.IsTransient(err) != retry.IsTransient(files.err) {
			t.Errorf("%q has lost its cause", err)
		}
	}
}

func TestMistakesOfThePreviousWorkflowAreNotThoseOfThePresentOne(t *testing.T) {
	rating, files := newRating(t)
	files.content = strings.Replace(rowsWorkflow, "encode", "encrypt", 1)
	_, err := rating.Preview(t.Context(), false)
	if _, invalid := errors.AsType[config.Report](err); invalid || err == nil || !strings.Contains(err.Error(), "encrypt") {
		t.Errorf("got %#v", err)
	}
}

// The batch is read once for the workflow as it is, and once for the workflow as it was.
func TestAFailureOfEitherReadingIsTransient(t *testing.T) {
	for failing := range 2 {
		rating, _ := newRating(t)
		readings, open := 0, rating.Open
		rating.Show = func(string, *udr.Record, *udr.Record) {}
		rating.Open = func(ctx context.Context) (io.ReadCloser, error) {
			readings++
			if readings-1 == failing {
				return io.NopCloser(io.MultiReader(strings.NewReader(rows[:6]), iotest.ErrReader(syscall.EIO))), nil
			}
			return open(ctx)
		}
		if _, err := rating.Preview(t.Context(), false); !retry.IsTransient(err) {
			t.Errorf("reading %d: got %v", failing, err)
		}
	}
}
