package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/weir/weir/internal/infra/retry"
)

var (
	errAbandoned = errors.New("another change in the same transaction has panicked")
	errLarge     = errors.New("the change is too large to follow others")
)

// change is one call of [DB.Write] or [DB.WriteUnsynced].
type change struct {
	run    func(Tx) error
	synced bool

	then []func()
	err  error
	done chan struct{}
}

// groupWriter is the one writer of a SQLite file. Changes that wait for it at the same time share
// a transaction, and so the writes of their pages and the sync. Each still succeeds or fails alone.
type groupWriter struct {
	mu      sync.Mutex
	waiting []*change

	// turn guards the rest.
	turn       sync.Mutex
	connection *sql.Conn
	tx         Tx
	synced     bool
	// crowded means that the last group had several changes.
	crowded bool
}

func newGroupWriter(ctx context.Context, db *DB) (*groupWriter, error) {
	connection, err := db.writer.Conn(ctx)
	if err != nil {
		return nil, db.wrap("open", err)
	}
	// A context that can end would cost a goroutine for each statement.
	tx := Tx{Reader: Reader{ctx: context.Background(), db: db, source: connection, statements: newStatements(connection)}}
	return &groupWriter{connection: connection, tx: tx, synced: true}, nil
}

func (w *groupWriter) close() error {
	w.turn.Lock()
	defer w.turn.Unlock()
	return errors.Join(w.tx.statements.close(), w.connection.Close())
}

// write has the first of those who wait do the work of all.
func (w *groupWriter) write(run func(Tx) error, synced bool) error {
	c := &change{run: run, synced: synced, err: errAbandoned, done: make(chan struct{})}
	w.mu.Lock()
	w.waiting = append(w.waiting, c)
	leads := len(w.waiting) == 1
	w.mu.Unlock()
	if leads {
		w.lead()
	}
	<-c.done
	return c.err
}

func (w *groupWriter) lead() {
	w.turn.Lock()
	defer w.turn.Unlock()
	if w.crowded { // those who are about to write can join
		runtime.Gosched()
	}
	w.mu.Lock()
	group := w.waiting
	w.waiting, w.crowded = nil, len(group) > 1
	w.mu.Unlock()
	defer func() {
		for _, c := range group {
			close(c.done)
		}
	}()
	for left := group; len(left) > 0; {
		left = w.transact(left)
	}
}

// transact makes changes until the transaction ends, and returns those that it did not come to.
func (w *groupWriter) transact(group []*change) (left []*change) {
	if err := w.begin(slices.ContainsFunc(group, func(c *change) bool { return c.synced })); err != nil {
		finish(group, err)
		return nil
	}
	committed := false
	defer func() {
		if !committed {
			_ = w.tx.Exec(`ROLLBACK`) // SQLite may have done so already
		}
	}()
	var made []*change
	for i, c := range group {
		intact, err := w.make(c, len(made) > 0)
		switch {
		case !intact:
			c.err = err
			finish(made, retry.Transient(errors.New("a change in the same transaction has failed: "+err.Error())))
			return group[i+1:]
		case errors.Is(err, errLarge):
			c.then = nil
			left = group[i:]
		case err != nil:
			c.err = err
		default:
			made = append(made, c)
		}
		if left != nil {
			break
		}
	}
	err := w.tx.Exec(`COMMIT`)
	committed = err == nil
	finish(made, err)
	return left
}

func (w *groupWriter) begin(synced bool) error {
	if synced != w.synced {
		// It takes effect when it is prepared, so it must not be kept.
		setting := map[bool]string{true: `PRAGMA synchronous = FULL`, false: `PRAGMA synchronous = NORMAL`}[synced]
		if _, err := w.connection.ExecContext(w.tx.ctx, setting); err != nil {
			return w.tx.db.wrap("begin", err)
		}
		w.synced = synced
	}
	return w.tx.Exec(`BEGIN IMMEDIATE`)
}

// make runs a change, and reports whether the transaction can go on. The first needs no
// savepoint, which would copy each page that it changes.
func (w *groupWriter) make(c *change, followsOthers bool) (intact bool, err error) {
	tx := w.tx
	tx.then = &c.then
	tx.followsOthers = followsOthers
	if !followsOthers {
		err = c.run(tx)
		return err == nil, err
	}
	if err := tx.Exec(`SAVEPOINT change`); err != nil {
		return false, err
	}
	// On a full or failing disk SQLite gives up the whole transaction, and the savepoint with it.
	if err = c.run(tx); err != nil && tx.Exec(`ROLLBACK TO change`) != nil {
		return false, err
	}
	if err := tx.Exec(`RELEASE change`); err != nil {
		return false, err
	}
	return true, err
}

func finish(changes []*change, err error) {
	for _, c := range changes {
		for i := 0; err == nil && i < len(c.then); i++ {
			c.then[i]()
		}
		c.err = err
	}
}
