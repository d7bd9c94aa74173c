package database

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/csv"
	"encoding/hex"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

// Querier is a pool or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, statement string, args ...any) (*sql.Rows, error)
}

// Column is one of a table or a query.
type Column struct {
	Name string
	// typeName is the driver's, such as BIT.
	typeName string
}

// NamesOf returns the name of each column.
func NamesOf(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// Columns returns those of a quoted table, or of a subquery.
func (db *DB) Columns(ctx context.Context, from Querier, table string) ([]Column, error) {
	return db.run(ctx, from, nil, nil, "SELECT * FROM "+table+" LIMIT 0")
}

// Select gives columns as they are stored to take, as text that weir's formats read exactly, until
// that returns false. The slice is used again. clauses is what follows the word FROM.
func (db *DB) Select(ctx context.Context, from Querier, columns []Column, clauses string, take func([]sql.NullString) bool) error {
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = db.stored(column)
	}
	_, err := db.run(ctx, from, columns, take, "SELECT "+strings.Join(list, ", ")+" FROM "+clauses)
	return err
}

// stored formats an expression that has just a column's value.
func (db *DB) stored(column Column) string {
	name := db.Quote(column.Name)
	switch {
	case db.Kind == connect.SQLite: // the plus hides the declared type, by which the driver would turn text into a time in UTC
		return "+" + name
	case db.Kind == connect.MySQL && column.typeName == "BIT": // it would come as bytes or as digits, by the query's plan
		return "CAST(" + name + " AS UNSIGNED)"
	case db.Kind == connect.MySQL && column.typeName == "FLOAT": // it would come with six digits
		return name + " + 0e0"
	}
	return name
}

// All returns the rows of a statement, in which NULL is "".
func (db *DB) All(ctx context.Context, from Querier, statement string, args ...any) (rows [][]string, err error) {
	_, err = db.run(ctx, from, nil, appendTo(&rows), statement, args...)
	return rows, err
}

func appendTo(rows *[][]string) func([]sql.NullString) bool {
	return func(cells []sql.NullString) bool {
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = cell.String
		}
		*rows = append(*rows, row)
		return true
	}
}

// run formats each row by the given columns or, if there are none, by the statement's own, which it returns.
func (db *DB) run(ctx context.Context, from Querier, columns []Column, take func([]sql.NullString) bool, statement string, args ...any) ([]Column, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	rows, err := from.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	if columns == nil {
		if columns, err = columnsOf(rows); err != nil {
			return nil, err
		}
	}
	values := make([]any, len(columns))
	targets := make([]any, len(columns))
	for i := range columns {
		targets[i] = &values[i]
	}
	cells := make([]sql.NullString, len(columns))
	for more := true; more && rows.Next(); more = take(cells) {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		for i, value := range values {
			cells[i] = sql.NullString{String: db.format(value, columns[i].typeName), Valid: value != nil}
		}
	}
	return columns, rows.Err()
}

func columnsOf(rows *sql.Rows) ([]Column, error) {
	types, err := rows.ColumnTypes()
	columns := make([]Column, len(types))
	for i, t := range types {
		columns[i] = Column{t.Name(), t.DatabaseTypeName()}
	}
	return columns, err
}

// WasMisread reports whether a cell can have had another text when BIT was not read as a number,
// MySQL's FLOAT was rounded, and PostgreSQL's text came in the database's encoding.
func (db *DB) WasMisread(column Column, cell string) bool {
	if db.Kind == connect.SQLite {
		return false
	}
	return column.typeName == "BIT" || strings.HasPrefix(column.typeName, "FLOAT") || db.Kind == connect.Postgres && !isASCII(cell)
}

// format gives a time a zone only if its column has one, so that the reader's timezone decides.
func (db *DB) format(value any, columnType string) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		if db.Kind == connect.Postgres && columnType == "BIT" {
			return bitsAsNumber(v)
		}
		return v
	case float32:
		return strconv.FormatFloat(float64(v), 'f', -1, 32)
	case float64:
		if columnType == "FLOAT4" || db.Kind == connect.MySQL && columnType == "FLOAT" {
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
		case db.Kind == connect.SQLite, columnType == "BYTEA", strings.HasSuffix(columnType, "BLOB"), strings.HasSuffix(columnType, "BINARY"):
			return hex.EncodeToString(v)
		case columnType == "TIMESTAMP": // MySQL's, in the zone of the session
			return string(v) + "Z"
		}
		return string(v)
	}
	return fmt.Sprint(value)
}

func bitsAsNumber(bits string) string {
	if n, ok := new(big.Int).SetString(bits, 2); ok {
		return n.String()
	}
	return bits
}

// CSV returns the rows of a query under a header, sorted, so that the same rows give the same bytes.
func CSV(ctx context.Context, profile agent.Connection, query string) ([]byte, error) {
	db := newDB(profile)
	defer db.Close()
	// The line end closes a comment that the query may end in.
	subquery := "(" + strings.TrimRight(query, "; \t\r\n") + "\n) AS weir_rows"
	var header []string
	var rows [][]string
	err := db.Do(ctx, func(pool *sql.DB) error {
		columns, err := db.Columns(ctx, pool, subquery)
		if err != nil {
			return err
		}
		header = NamesOf(columns)
		rows = nil
		return db.Select(ctx, pool, columns, subquery, appendTo(&rows))
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, slices.Compare)
	var content bytes.Buffer
	err = csv.NewWriter(&content).WriteAll(slices.Insert(rows, 0, header))
	return content.Bytes(), err
}

// encodingOption is the database's own encoding unless it is set, and then UTF-8 passes for that.
const encodingOption = "client_encoding"

// passBytesThrough is for a database that has no encoding, which would fail on text that is not UTF-8.
func passBytesThrough(ctx context.Context, conn *pgx.Conn) error {
	if conn.PgConn().ParameterStatus("server_encoding") != "SQL_ASCII" {
		return nil
	}
	_, err := conn.Exec(ctx, "SET "+encodingOption+" = 'SQL_ASCII'")
	return err
}

// Verbatim returns the text that the database stores with the bytes of a name. So any name fits
// a LATIN1 database, and is the one that a client with no encoding of its own has left there.
func (db *DB) Verbatim(ctx context.Context, from Querier, name string) (string, error) {
	if db.Kind != connect.Postgres || isASCII(name) || connect.AddressOf(db.profile).Query().Has(encodingOption) {
		return name, nil
	}
	rows, err := db.All(ctx, from, "SELECT convert_from(decode($1, 'hex'), getdatabaseencoding())", hex.EncodeToString([]byte(name)))
	switch {
	case IsRefusal(err): // the bytes are no text in that encoding
		return name, nil
	case err != nil:
		return "", err
	}
	return rows[0][0], nil
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
