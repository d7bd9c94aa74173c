package sql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/connect/database"
	"github.com/weir/weir/pkg/agent"
)

// transaction is what one batch has for one database. It begins only in Commit, since a
// deadlock undoes the work of all its forwarders, and all must then do it again.
type transaction struct {
	ctx   context.Context
	db    *database.DB
	parts []*part
}

// part is one forwarder's share of a transaction.
type part struct {
	*forwarder
	out agent.Outbox
	// refused holds those that are in none of the pages so far.
	refused      refusals
	refusalPages int
	order
}

// Rollback implements [agent.Transaction].
func (t *transaction) Rollback() error { return nil }

// Commit implements [agent.Transaction].
func (t *transaction) Commit() error {
	err := t.db.Do(t.ctx, t.try)
	for _, p := range t.parts {
		if err == nil {
			err = t.db.Do(t.ctx, func(pool *sql.DB) error { return p.passOnRefusals(t.ctx, pool) })
		}
		if err != nil {
			p.inspected = time.Time{}
		}
	}
	return err
}

func (t *transaction) try(pool *sql.DB) error {
	var updated []string
	for _, p := range t.parts {
		if err := p.prepare(t.ctx, pool); err != nil {
			return fmt.Errorf("the table %s: %w", p.Table, err)
		}
		if p.Mode != modeInsert {
			updated = append(updated, p.Table)
		}
	}
	s, end, err := begin(t.ctx, t.db, pool)
	if err != nil {
		return err
	}
	defer end()
	slices.Sort(updated)
	for _, table := range slices.Compact(updated) {
		if err := s.awaitTurn(table); err != nil {
			return err
		}
	}
	for _, p := range t.parts {
		if err := p.sendOnce(s); err != nil {
			return fmt.Errorf("the table %s: %w", p.Table, err)
		}
	}
	return s.timed(s.tx.Commit)
}

// prepare does, once in a while, what needs no transaction.
func (p *part) prepare(ctx context.Context, pool *sql.DB) error {
	if time.Since(p.inspected) < time.Minute {
		return nil
	}
	if err := p.inspect(ctx, pool); err != nil {
		return err
	}
	if err := p.tendMarkers(ctx, pool); err != nil {
		return err
	}
	p.inspected = time.Now()
	return nil
}

func (p *part) sendOnce(s session) error {
	p.refused = refusals{}
	p.refusalPages = 0
	first, err := p.mark(s)
	if err != nil || !first {
		return err
	}
	if err := p.learnOrder(s); err != nil {
		return err
	}
	if err := p.writeAll(s); err != nil {
		return err
	}
	return p.markRefusals(s)
}

// session is an open transaction, in which each step has a deadline.
type session struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	db     *database.DB
	tx     *sql.Tx
}

// begin also returns what ends the session, and rolls it back unless it has committed.
func begin(ctx context.Context, db *database.DB, pool *sql.DB) (s session, end func(), err error) {
	s.db = db
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	if err = s.timed(func() (err error) { s.tx, err = pool.BeginTx(s.ctx, nil); return err }); err != nil {
		s.cancel(nil)
		return s, nil, err
	}
	return s, func() {
		_ = s.timed(s.tx.Rollback) // a lost connection rolls back too
		s.cancel(nil)
	}, nil
}

// timed gives up the whole session if a step is late, since a commit takes no deadline of its own.
func (s session) timed(step func() error) error {
	defer time.AfterFunc(database.Timeout, func() { s.cancel(context.DeadlineExceeded) }).Stop()
	err := step()
	if err != nil && s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	return err
}

func (s session) exec(statement string, args ...any) error {
	return s.timed(func() error {
		_, err := s.tx.ExecContext(s.ctx, statement, args...)
		return err
	})
}

// offer runs a statement whose rows the database may refuse, and goes on without it if so.
func (s session) offer(statement string, args ...any) (refusal, err error) {
	if err := s.exec("SAVEPOINT weir"); err != nil {
		return nil, err
	}
	if err = s.exec(statement, args...); database.IsRefusal(err) || isInexactSum(err) {
		refusal, err = err, s.exec("ROLLBACK TO SAVEPOINT weir")
	}
	if err != nil {
		return nil, err
	}
	return refusal, s.exec("RELEASE SAVEPOINT weir")
}
