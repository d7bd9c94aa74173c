package database

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/csv"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

// Querier is a pool or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, statement string, args ...any) (*sql.Rows, error)
}

// Rows gives the rows of a statement to take, as text that weir's formats read exactly,
// until that returns false. The slice is used again. It returns the names of the columns.
func (db *DB) Rows(ctx context.Context, from Querier, take func([]sql.NullString) bool, statement string, args ...any) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	rows, err := from.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	names, values, targets := make([]string, len(columns)), make([]any, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		names[i], targets[i] = column.Name(), &values[i]
	}
	cells := make([]sql.NullString, len(columns))
	for more := true; more && rows.Next(); more = take(cells) {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		for i, value := range values {
			cells[i] = sql.NullString{String: db.spell(value, columns[i].DatabaseTypeName()), Valid: value != nil}
		}
	}
	return names, rows.Err()
}

// All returns the rows of a statement, in which NULL is "".
func (db *DB) All(ctx context.Context, from Querier, statement string, args ...any) (rows [][]string, err error) {
	_, err = db.Rows(ctx, from, func(cells []sql.NullString) bool {
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = cell.String
		}
		rows = append(rows, row)
		return true
	}, statement, args...)
	return rows, err
}

// Names returns the columns of a quoted table, or of a subquery.
func (db *DB) Names(ctx context.Context, from Querier, table string) ([]string, error) {
	return db.Rows(ctx, from, nil, "SELECT * FROM "+table+" LIMIT 0")
}

// Select spells the start of a statement that reads columns as they are stored.
func (db *DB) Select(columns []string) string {
	list := make([]string, len(columns))
	for i, name := range columns {
		// The plus hides the declared type, by which the driver would turn text into a time in UTC.
		if list[i] = db.Quote(name); db.Kind == connect.SQLite {
			list[i] = "+" + list[i]
		}
	}
	return "SELECT " + strings.Join(list, ", ")
}

// spell gives a time a zone only if its column has one, so that the reader's timezone decides.
func (db *DB) spell(value any, columnType string) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case float32:
		return strconv.FormatFloat(float64(v), 'f', -1, 32)
	case float64:
		if columnType == "FLOAT4" {
			return strconv.FormatFloat(v, 'f', -1, 32)
		}
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		switch columnType {
		case "DATE":
			return v.Format(time.DateOnly)
		case "TIMESTAMP":
			return v.Format("2006-01-02T15:04:05.999999999")
		}
		return v.UTC().Format(time.RFC3339Nano)
	case []byte:
		switch {
		case db.Kind == connect.SQLite, columnType == "BYTEA", columnType == "BIT", strings.HasSuffix(columnType, "BLOB"), strings.HasSuffix(columnType, "BINARY"):
			return hex.EncodeToString(v)
		case columnType == "TIMESTAMP": // MySQL's, in the zone of the session
			return string(v) + "Z"
		}
		return string(v)
	}
	return fmt.Sprint(value)
}

// CSV returns the rows of a query under a header, sorted, so that the same rows give the same bytes.
func CSV(ctx context.Context, profile agent.Connection, query string) ([]byte, error) {
	db := newDB(profile)
	defer db.Close()
	// The line end closes a comment that the query may end in.
	subquery := "(" + strings.TrimRight(query, "; \t\r\n") + "\n) AS weir_rows"
	var header []string
	var rows [][]string
	err := db.Do(ctx, func(pool *sql.DB) (err error) {
		if header, err = db.Names(ctx, pool, subquery); err == nil {
			rows, err = db.All(ctx, pool, db.Select(header)+" FROM "+subquery)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, slices.Compare)
	var content bytes.Buffer
	err = csv.NewWriter(&content).WriteAll(slices.Insert(rows, 0, header))
	return content.Bytes(), err
}
