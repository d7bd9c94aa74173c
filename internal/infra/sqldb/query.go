package sqldb

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Reader runs queries. Its errors name the database and the table.
type Reader struct {
	ctx        context.Context
	db         *DB
	source     source
	statements *statements
	// watchdog, if set, ends ctx unless statements keep coming.
	watchdog *time.Timer
}

// Get scans the query's first row into targets, and reports whether there is one.
func (r Reader) Get(targets []any, query string, args ...any) (bool, error) {
	rows, err := r.query(query, args)
	if err != nil {
		return false, r.db.wrapStatement(query, err)
	}
	found := rows.Next()
	if found {
		err = rows.Scan(targets...)
	}
	err = errors.Join(err, rows.Err(), rows.Close())
	return found && err == nil, r.db.wrapStatement(query, err)
}

// Select yields each row of a query, scanned into the targets that it has in a T.
func Select[T any](r Reader, targets func(*T) []any, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		rows, err := r.query(query, args)
		if err != nil {
			yield(none, r.db.wrapStatement(query, err))
			return
		}
		defer rows.Close()
		for rows.Next() {
			var row T
			if err := rows.Scan(targets(&row)...); !yield(row, r.db.wrapStatement(query, err)) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(none, r.db.wrapStatement(query, err))
		}
	}
}

// Collect returns all rows, or the first error.
func Collect[T any](rows iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, nil
}

// Tx is a transaction that writes.
type Tx struct {
	Reader
	then *[]func()
	// followsOthers means that the change is under a savepoint.
	followsOthers bool
}

// Large is for a change that finds it has many rows to alter, which it must do a few thousand to a
// statement. Until a statement or a savepoint ends, SQLite keeps each page that it alters in memory.
// If Large returns an error, the change must return that, and is then run again with no savepoint.
func (tx Tx) Large() error {
	if tx.followsOthers {
		return errLarge
	}
	return nil
}

// Then has SQLite call after if the transaction commits: in the order of the changes, before
// Write returns, and before the next transaction begins.
func (tx Tx) Then(after func()) { *tx.then = append(*tx.then, after) }

// Exec runs a statement.
func (tx Tx) Exec(statement string, args ...any) error {
	_, err := tx.exec(statement, args)
	return tx.db.wrapStatement(statement, err)
}

// Count runs a statement, and returns the number of rows that it changed.
func (tx Tx) Count(statement string, args ...any) (int64, error) {
	result, err := tx.exec(statement, args)
	if err != nil {
		return 0, tx.db.wrapStatement(statement, err)
	}
	return result.RowsAffected()
}

// Lock makes the transaction wait for every other that has locked the same name.
func (tx Tx) Lock(name string) error {
	if tx.db.lock == "" {
		return nil
	}
	return tx.Exec(tx.db.lock, name)
}

// ReserveIDs returns the first of so many IDs in a row that a table will not give out. All who
// insert into it must get their IDs so. In SQLite, the table needs its row in sqlite_sequence.
func (tx Tx) ReserveIDs(table string, count int64) (first int64, _ error) {
	if err := tx.Lock("IDs of " + table); err != nil {
		return 0, err
	}
	var last int64
	found, err := tx.Get([]any{&last}, tx.db.reserve, table, count)
	if err == nil && !found {
		err = tx.db.wrap("reserve IDs", fmt.Errorf("%s has no sequence", table))
	}
	return last - count + 1, err
}

// InsertNew inserts the rows whose keys are not taken. into is a table and its columns.
func (tx Tx) InsertNew(into string, rows [][]any) error {
	for len(rows) > 0 {
		size := min(len(rows), tx.db.rowsPerInsert)
		whole := len(rows) / size * size
		if err := tx.insertBy(size, into, rows[:whole]); err != nil {
			return err
		}
		rows = rows[whole:]
	}
	return nil
}

func (tx Tx) insertBy(size int, into string, rows [][]any) error {
	var args Args
	values := make([]string, size)
	for i := range values {
		values[i] = List(&args, rows[i])
	}
	statement := `INSERT INTO ` + into + ` VALUES ` + strings.Join(values, ", ") + ` ON CONFLICT DO NOTHING`
	return ExecEach(tx, statement, slices.Collect(slices.Chunk(rows, size)), func(some [][]any) []any { return slices.Concat(some...) })
}

// ExecEach runs one statement with the arguments of each item.
func ExecEach[T any](tx Tx, statement string, items []T, args func(T) []any) error {
	if len(items) == 0 {
		return nil
	}
	prepared := tx.statements.find(tx.ctx, statement)
	if prepared == nil {
		var err error
		if prepared, err = tx.source.PrepareContext(tx.ctx, statement); err != nil {
			return tx.db.wrapStatement(statement, err)
		}
		defer prepared.Close()
	}
	for _, item := range items {
		if _, err := prepared.ExecContext(tx.ctx, args(item)...); err != nil {
			return tx.db.wrapStatement(statement, err)
		}
	}
	return nil
}

// Args gathers the arguments of a statement that is put together.
type Args []any

// Add returns the placeholder of a new argument.
func (a *Args) Add(value any) string {
	*a = append(*a, value)
	return "$" + strconv.Itoa(len(*a))
}

// List returns the placeholders of one or more new arguments, in brackets.
func List[T any](a *Args, values []T) string {
	placeholders := make([]string, len(values))
	for i, value := range values {
		placeholders[i] = a.Add(value)
	}
	return "(" + strings.Join(placeholders, ", ") + ")"
}

// JSON is a column that holds a value as JSON. As a scan target, Of is a pointer.
type JSON struct{ Of any }

// Value implements [driver.Valuer].
func (j JSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.Of)
	return string(text), err
}

// Scan implements [database/sql.Scanner].
func (j JSON) Scan(column any) error {
	text, isText := column.(string)
	if !isText {
		return fmt.Errorf("expected JSON text but found %T", column)
	}
	return json.Unmarshal([]byte(text), j.Of)
}

// AsJSON is the targets of [Select] for a query of one JSON column.
func AsJSON[T any](row *T) []any { return []any{JSON{row}} }

// AsIs is the targets of [Select] for a query of one plain column.
func AsIs[T any](row *T) []any { return []any{row} }
