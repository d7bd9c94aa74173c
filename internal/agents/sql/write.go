package sql

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// A statement ends at whichever comes first. SQLite's driver binds in quadratic time.
const (
	statementValues       = 8000
	sqliteStatementValues = 400
	statementBytes        = 1 << 20
)

// row is a message, with an argument for each column.
type row struct {
	number int64
	record *udr.Record
	args   []any
	// overtaken means that a later batch has written its key.
	overtaken bool
}

func (p *part) writeAll(s session) error {
	limit := statementValues
	if p.db.Kind == connect.SQLite {
		limit = sqliteStatementValues
	}
	var rows []row
	var size int
	for m, err := range p.out.Messages() {
		if err != nil {
			return err
		}
		r, err := p.rowOf(m)
		if err != nil {
			if err := p.refuse(s, m.Number, err.Error()); err != nil {
				return err
			}
			continue
		}
		r.overtaken = p.isOvertaken(r)
		rows, size = append(rows, r), size+r.size()
		if len(rows)*len(p.columns) >= limit || size >= statementBytes {
			if err := p.writeInOrder(s, rows); err != nil {
				return err
			}
			rows, size = rows[:0], 0
		}
	}
	return p.writeInOrder(s, rows)
}

func (p *part) rowOf(m agent.Message) (r row, err error) {
	r = row{number: m.Number, record: m.Record.Clone(), args: make([]any, len(p.columns))}
	for i, c := range p.columns {
		if r.args[i], err = c.argument(r.record.At(i)); err != nil {
			return r, fmt.Errorf("%s: %w", c.field.Name, err)
		}
	}
	return r, p.checkAdjustment(r.record)
}

func (r row) size() (bytes int) {
	for _, arg := range r.args {
		switch v := arg.(type) {
		case string:
			bytes += len(v)
		case []byte:
			bytes += len(v)
		}
	}
	return bytes
}

// write halves what the database refuses, until it has found the rows at fault. All are overtaken, or none.
func (p *part) write(s session, rows []row) (err error) {
	if len(rows) == 0 {
		return nil
	}
	args, refusal := p.arguments(rows)
	if refusal == nil {
		refusal, err = s.offer(p.statement(len(args)/len(p.columns), rows[0].overtaken), args...)
	}
	switch {
	case err != nil:
		return err
	case refusal == nil:
		return p.noteKeys(s, rows)
	case len(rows) == 1:
		return p.refuse(s, rows[0].number, p.explain(refusal))
	}
	if err := p.write(s, rows[:len(rows)/2]); err != nil {
		return err
	}
	return p.write(s, rows[len(rows)/2:])
}

// arguments makes one row of those that share a key, since PostgreSQL lets a statement
// change a row only once. It fails if a sum does not fit.
func (p *part) arguments(rows []row) (args []any, err error) {
	type earlier struct {
		args int
		sums []udr.Value
	}
	byKey := map[string]earlier{}
	for _, r := range rows {
		if p.Mode == modeInsert {
			args = append(args, r.args...)
			continue
		}
		key := p.keyOf(r)
		e, seen := byKey[key]
		if !seen {
			e = earlier{len(args), make([]udr.Value, len(p.columns))}
			byKey[key], args = e, append(args, r.args...)
		}
		for i, c := range p.columns {
			arg := r.args[i]
			if c.adds {
				if e.sums[i], err = sum(e.sums[i], r.record.At(i)); err == nil && seen {
					arg, err = c.argument(e.sums[i])
				}
			}
			args[e.args+i] = arg
			if err != nil {
				return nil, err
			}
		}
	}
	return args, nil
}

func (p *part) keyOf(r row) string {
	var key []byte
	for i, c := range p.columns {
		if c.key {
			key = fmt.Appendf(key, "%#v,", r.args[i])
		}
	}
	return string(key)
}

// statement only adds to a row that a later batch has written.
func (f *forwarder) statement(rows int, overtaken bool) string {
	var names, keys, updates []string
	for _, c := range f.columns {
		name := f.db.Quote(c.name)
		names = append(names, name)
		if c.key {
			keys = append(keys, name)
		} else if c.adds || !overtaken {
			updates = append(updates, name+" = "+f.updated(c))
		}
	}
	var text strings.Builder
	text.WriteString("INSERT INTO " + f.db.QuoteTable(f.Table))
	if f.db.Kind != connect.MySQL {
		text.WriteString(" AS weir_old")
	}
	text.WriteString(" (" + strings.Join(names, ", ") + ") VALUES (")
	for n := range rows * len(names) {
		if n%len(names) > 0 {
			text.WriteString(",")
		} else if n > 0 {
			text.WriteString("),(")
		}
		text.WriteString(f.db.Placeholder(n + 1))
		if f.columns[n%len(names)].isMoney() {
			text.WriteString("::numeric")
		}
	}
	text.WriteString(")")
	switch {
	case f.Mode == modeInsert:
	case f.db.Kind == connect.MySQL:
		text.WriteString(" ON DUPLICATE KEY UPDATE " + strings.Join(append(updates, f.keepKey(keys[0])), ", "))
	case len(updates) == 0:
		text.WriteString(" ON CONFLICT (" + strings.Join(keys, ", ") + ") DO NOTHING")
	default:
		text.WriteString(" ON CONFLICT (" + strings.Join(keys, ", ") + ") DO UPDATE SET " + strings.Join(updates, ", "))
	}
	return text.String()
}

// updated formats what a column becomes in a row that has the record's key.
func (f *forwarder) updated(c column) string {
	name := f.db.Quote(c.name)
	old, given := "weir_old."+name, "excluded."+name
	if f.db.Kind == connect.MySQL {
		old, given = name, "VALUES("+name+")"
	}
	total := old + " + " + given
	switch {
	case !c.adds:
		return given
	case f.db.Kind == connect.SQLite && c.field.Type.Kind() != udr.KindFloat:
		total = fmt.Sprintf("%s(%s, %s, %t)", exactSum, old, given, c.floatBits > 0)
	}
	return fmt.Sprintf("COALESCE(%s, %s, %s)", total, old, given)
}

const mysqlDivisionByZero = 1365

// keepKey sets a column of the key to itself, since MySQL's list of updates may not be empty. Its
// usual collations take "ACME" for "acme ", so it divides by zero unless each text has the same bytes.
func (f *forwarder) keepKey(name string) string {
	same := []string{"TRUE"}
	for _, c := range f.columns {
		if c.key && c.field.Type.Kind() == udr.KindString {
			same = append(same, fmt.Sprintf("CAST(%[1]s AS BINARY) = CAST(VALUES(%[1]s) AS BINARY)", f.db.Quote(c.name)))
		}
	}
	return fmt.Sprintf("%[1]s = IF(1 / (%[2]s), %[1]s, %[1]s)", name, strings.Join(same, " AND "))
}

// explain returns why the database has refused a row.
func (f *forwarder) explain(refusal error) string {
	if e, is := errors.AsType[*mysql.MySQLError](refusal); is && e.Number == mysqlDivisionByZero && f.Mode != modeInsert {
		return "the table's collation takes its key for that of another row; make the key's columns VARBINARY, and replay it"
	}
	return strings.ToValidUTF8(refusal.Error(), "?")
}
