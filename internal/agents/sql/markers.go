package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/connect/database"
	"github.com/weir/weir/pkg/agent"
)

const (
	markerTable = "weir_sent"
	// markerLife is how far a forwarder's later batches must have come before a marker is pruned.
	markerLife = 90 * 24 * time.Hour
)

func createMarkers(kind connect.Kind) string {
	const start = "CREATE TABLE IF NOT EXISTS " + markerTable + ` (sender %s NOT NULL, txn_id BIGINT NOT NULL, sent_ms BIGINT NOT NULL,
		refused %s, PRIMARY KEY (sender, txn_id, sent_ms)`
	const end = "); CREATE INDEX IF NOT EXISTS " + markerTable + "_age ON " + markerTable + " (sender, sent_ms)"
	switch kind {
	case connect.MySQL:
		return fmt.Sprintf(start, "VARBINARY(700)", "LONGBLOB") + ", KEY (sender, sent_ms)) ENGINE=InnoDB"
	case connect.SQLite:
		return fmt.Sprintf(start, "TEXT", "BLOB") + end
	}
	return fmt.Sprintf(start, "TEXT", "BYTEA") + end
}

// tendMarkers makes the table of markers only if it is missing, since that needs a further right.
func (f *forwarder) tendMarkers(ctx context.Context, pool *sql.DB) (err error) {
	ctx, cancel := context.WithTimeout(ctx, database.Timeout)
	defer cancel()
	if f.name, err = f.db.Verbatim(ctx, pool, f.fullName); err != nil {
		return err
	}
	if f.prune(ctx, pool) == nil {
		return nil
	}
	_, notMade := pool.ExecContext(ctx, createMarkers(f.db.Kind)) // which may lose a race to another forwarder
	if err := f.prune(ctx, pool); err != nil {
		return fmt.Errorf("its markers in %s: %w", markerTable, errors.Join(notMade, err))
	}
	return nil
}

// prune goes by the newest marker and not by the clock, so that a long stop after a crash loses none.
func (f *forwarder) prune(ctx context.Context, pool *sql.DB) error {
	own := " FROM " + markerTable + " WHERE sender = " + f.db.Placeholder(1)
	var newest sql.NullInt64
	err := pool.QueryRowContext(ctx, "SELECT MAX(sent_ms)"+own, f.name).Scan(&newest)
	if err != nil || !newest.Valid {
		return err
	}
	for _, sender := range []string{f.name, f.refusalsSender()} {
		if _, err := pool.ExecContext(ctx, fmt.Sprintf("DELETE%s AND sent_ms < %d", own, newest.Int64-markerLife.Milliseconds()), sender); err != nil {
			return err
		}
	}
	return nil
}

// LastKept implements [agent.Rememberer].
func (f *forwarder) LastKept(ctx context.Context, upTo int64) (int64, error) {
	var last sql.NullInt64
	err := f.db.Do(ctx, func(pool *sql.DB) error {
		ctx, cancel := context.WithTimeout(ctx, database.Timeout)
		defer cancel()
		name, err := f.db.Verbatim(ctx, pool, f.fullName)
		if err != nil {
			return err
		}
		statement := fmt.Sprintf("SELECT MAX(txn_id) FROM %s WHERE sender = %s AND txn_id <= %d", markerTable, f.db.Placeholder(1), upTo)
		return pool.QueryRowContext(ctx, statement, name).Scan(&last)
	})
	return last.Int64, err
}

// awaitTurn locks a row that stands for a table. Batches that update the same keys in
// different orders would otherwise deadlock again and again.
func (s session) awaitTurn(table string) error {
	onConflict := "ON CONFLICT (sender, txn_id, sent_ms) DO UPDATE SET"
	if s.db.Kind == connect.MySQL {
		onConflict = "ON DUPLICATE KEY UPDATE"
	}
	return s.exec(fmt.Sprintf("INSERT INTO %s (sender, sent_ms, txn_id) VALUES (%s, 0, 0) %s refused = NULL",
		markerTable, s.db.Placeholder(1), onConflict), "turn at "+table)
}

// mark reports whether the batch is new, and else reads what was refused of it. It waits
// for another machine that is sending the same batch.
func (p *part) mark(s session) (first bool, err error) {
	taken, err := s.offer(fmt.Sprintf("INSERT INTO %s (sender, sent_ms, txn_id) VALUES (%s, %d, %d)",
		markerTable, p.db.Placeholder(1), p.out.Committed().UnixMilli(), p.out.TxnID()), p.name)
	if err != nil || taken == nil {
		return true, err
	}
	var packed []byte
	err = s.timed(func() error {
		return s.tx.QueryRowContext(s.ctx, "SELECT refused FROM "+markerTable+p.whereMarker(1), p.name).Scan(&packed)
	})
	if errors.Is(err, sql.ErrNoRows) { // it is newer than this transaction's snapshot
		return false, agent.Outage(fmt.Errorf("its marker in %s: %w", markerTable, taken))
	}
	if err != nil || len(packed) == 0 {
		return false, err
	}
	p.refused, err = unpackRefusals(packed)
	return false, err
}

// whereMarker takes the forwarder's name as the given argument.
func (p *part) whereMarker(argument int) string {
	return fmt.Sprintf(" WHERE sender = %s AND txn_id = %d AND sent_ms = %d", p.db.Placeholder(argument), p.out.TxnID(), p.out.Committed().UnixMilli())
}

// A batch keeps lists that can be long in further rows of the markers' table, a page in each.
// They have a sender of their own, and count up from the time of the batch's marker.

func (p *part) addPage(s session, sender string, number int, data []byte) error {
	return s.exec(fmt.Sprintf("INSERT INTO %s (sender, refused, sent_ms, txn_id) VALUES (%s, %s, %d, %d)",
		markerTable, p.db.Placeholder(1), p.db.Placeholder(2), p.out.Committed().UnixMilli()+int64(number), p.out.TxnID()), sender, data)
}

// eachPage shows take those of a sender that meet a condition.
func (p *part) eachPage(ctx context.Context, from database.Querier, sender, condition string, take func([]byte) error) error {
	ctx, cancel := context.WithTimeout(ctx, database.Timeout)
	defer cancel()
	rows, err := from.QueryContext(ctx, fmt.Sprintf("SELECT refused FROM %s WHERE sender = %s AND %s", markerTable, p.db.Placeholder(1), condition), sender)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var data []byte
		if err := rows.Scan(&data); err != nil {
			return err
		}
		if err := take(data); err != nil {
			return err
		}
	}
	return rows.Err()
}
