package sqldb

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/weir/weir/internal/infra/retry"
)

var errRefused = errors.New("refused")

type numbers struct {
	*testing.T
	db *DB
	// told is appended to by Then.
	told []int
}

func newNumbers(t *testing.T) *numbers {
	db, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "numbers.db"),
		fstest.MapFS{"migrations/1_numbers.sql": {Data: []byte("-- +goose Up\nCREATE TABLE numbers (n INTEGER, padding BLOB);")}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return &numbers{T: t, db: db}
}

// add returns a change that stores a number, and then ends with outcome.
func (n *numbers) add(number int, outcome error) func(Tx) error {
	return func(tx Tx) error {
		tx.Then(func() { n.told = append(n.told, number) })
		return errors.Join(tx.Exec(`INSERT INTO numbers VALUES (?, NULL)`, number), outcome)
	}
}

// together has the changes wait for the writer in their order, so that they make one group.
func (n *numbers) together(changes ...func(Tx) error) []error {
	w, results := n.db.groups, make([]error, len(changes))
	var writing sync.WaitGroup
	w.turn.Lock()
	for i, change := range changes {
		writing.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					results[i] = fmt.Errorf("panic: %v", cause)
				}
			}()
			results[i] = n.db.Write(n.Context(), change)
		})
		for waiting := 0; waiting <= i; runtime.Gosched() {
			w.mu.Lock()
			waiting = len(w.waiting)
			w.mu.Unlock()
		}
	}
	w.turn.Unlock()
	writing.Wait()
	return results
}

func (n *numbers) expect(want ...int) {
	n.Helper()
	stored, err := Collect(Select(n.db.Read(n.Context()), AsIs[int], `SELECT n FROM numbers ORDER BY rowid`))
	if err != nil || !slices.Equal(stored, want) || !slices.Equal(n.told, want) {
		n.Errorf("stored %v (%v) and told of %v, want %v", stored, err, n.told, want)
	}
}

func TestEachChangeOfAGroupSucceedsOrFailsAlone(t *testing.T) {
	const size = 4
	for failing := range 1 << size {
		n := newNumbers(t)
		var changes []func(Tx) error
		var want []int
		outcomes := make([]error, size)
		for i := range size {
			if failing>>i&1 == 1 {
				outcomes[i] = errRefused
			} else {
				want = append(want, i)
			}
			changes = append(changes, n.add(i, outcomes[i]))
		}
		if got := n.together(changes...); !slices.EqualFunc(got, outcomes, errors.Is) {
			t.Errorf("got %v, want %v", got, outcomes)
		}
		n.expect(want...)
	}
}

func TestAGroupIsOneTransaction(t *testing.T) {
	n := newNumbers(t)
	results := n.together(n.add(1, nil), func(Tx) error { n.expect(); return nil })
	if err := errors.Join(results...); err != nil {
		t.Fatal(err)
	}
	n.expect(1)
}

func TestAFullDiskFailsTheChangesThatItUndoes(t *testing.T) {
	n := newNumbers(t)
	if err := n.db.Exec(t.Context(), `PRAGMA max_page_count = 20`); err != nil {
		t.Fatal(err)
	}
	results := n.together(n.add(1, nil), func(tx Tx) error { return tx.Exec(`INSERT INTO numbers VALUES (2, randomblob(1000000))`) }, n.add(3, nil))
	if !retry.IsTransient(results[0]) || !retry.IsTransient(results[1]) || results[2] != nil {
		t.Errorf("got %v, want two transient errors and a success", results)
	}
	n.expect(3)
}

func TestAPanicFailsItsGroupAndNoOther(t *testing.T) {
	n := newNumbers(t)
	if results := n.together(n.add(1, nil), func(Tx) error { panic("a fault") }, n.add(3, nil)); slices.Contains(results, nil) {
		t.Errorf("got %v, want only failures", results)
	}
	if err := n.db.Write(t.Context(), n.add(4, nil)); err != nil {
		t.Fatal(err)
	}
	n.expect(4)
}

func TestAGroupIsSyncedIfAnyOfItsChangesAsks(t *testing.T) {
	const normal, full = 1, 2
	n := newNumbers(t)
	for _, c := range []struct {
		synced []bool
		want   int
	}{{[]bool{false, false}, normal}, {[]bool{false, true}, full}, {[]bool{false}, normal}, {[]bool{true, false}, full}} {
		var group []*change
		got := 0
		for _, synced := range c.synced {
			group = append(group, &change{synced: synced, run: func(tx Tx) error {
				_, err := tx.Get([]any{&got}, `SELECT synchronous FROM pragma_synchronous`)
				return err
			}})
		}
		n.db.groups.transact(group)
		if got != c.want {
			t.Errorf("for %v, synchronous is %d, want %d", c.synced, got, c.want)
		}
	}
}

func TestALargeChangeBeginsATransactionAndIsMadeOnce(t *testing.T) {
	n := newNumbers(t)
	large := func(tx Tx) error {
		if err := errors.Join(n.add(2, nil)(tx), tx.Large()); err != nil {
			return err
		}
		n.expect(1)
		return nil
	}
	if err := errors.Join(n.together(n.add(1, nil), large, n.add(3, nil))...); err != nil {
		t.Fatal(err)
	}
	n.expect(1, 2, 3)
}
