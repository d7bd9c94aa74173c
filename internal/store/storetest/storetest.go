// Package storetest is the conformance suite that every store passes.
package storetest

import (
	"context"
	"errors"
	"iter"
	"reflect"
	"testing"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
)

// Run runs the suite. open makes an empty store.
func Run(t *testing.T, open func(*testing.T) store.Store) {
	for _, cases := range []map[string]func(*fixture){runCases, entryCases, alikeCases, correctionCases, eventCases, trailCases, usageCases, upkeepCases, rewriteCases} {
		for name, test := range cases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(&fixture{t, open(t), t.Context()})
			})
		}
	}
}

const (
	scope = batch.Scope("calls@default")
	// awkward is text that some databases refuse, or would take for SQL.
	awkward = "nul \x00 '); -- é"
)

type fixture struct {
	t *testing.T
	store.Store
	ctx context.Context
}

func (f *fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// got returns the answer of a call that must succeed.
func (f *fixture) got(answer any, err error) any {
	f.t.Helper()
	f.ok(err)
	return answer
}

func (f *fixture) refused(want, got error) {
	f.t.Helper()
	if !errors.Is(got, want) {
		f.t.Fatalf("got the error %v, want %v", got, want)
	}
}

func (f *fixture) equal(got, want any) {
	f.t.Helper()
	if !reflect.DeepEqual(got, want) {
		f.t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func second[T any](_ T, err error) error { return err }

// each returns what pick takes from each row.
func each[T, P any](f *fixture, rows iter.Seq2[T, error], pick func(T) P) []P {
	f.t.Helper()
	picked := []P{}
	for row, err := range rows {
		f.ok(err)
		picked = append(picked, pick(row))
	}
	return picked
}

func itself[T any](row T) T { return row }

func (f *fixture) start(run store.Run) int64 {
	f.t.Helper()
	id, err := f.StartRun(f.ctx, run)
	f.ok(err)
	return id
}

func (f *fixture) run(id int64) store.Run {
	f.t.Helper()
	run, err := f.Run(f.ctx, id)
	f.ok(err)
	return run
}
