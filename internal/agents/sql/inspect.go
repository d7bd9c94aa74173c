package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/connect"
)

// inspect learns what each column can hold, and refuses a table that would change records in silence.
func (f *forwarder) inspect(ctx context.Context, pool *sql.DB) error {
	declared, err := f.declaredColumns(ctx, pool)
	if err != nil {
		return err
	}
	if len(declared) == 0 {
		return errors.New("it does not exist, or the user may not see it; weir does not make it")
	}
	var names []string
	for _, d := range declared {
		names = append(names, d[0])
	}
	for i := range f.columns {
		c := &f.columns[i]
		at := slices.IndexFunc(names, func(name string) bool { return f.isNamed(*c, name) })
		if at < 0 {
			err = errors.Join(err, fmt.Errorf("it has no column %q%s", c.name, suggest.Hint(c.name, names)))
			continue
		}
		c.capacity = capacityOf(f.db.Kind, declared[at][1])
		c.fillsNull = declared[at][2] == "1"
		err = errors.Join(err, c.checkPair())
	}
	if err != nil || f.db.Kind != connect.MySQL {
		return err
	}
	return f.inspectMySQL(ctx, pool)
}

func (f *forwarder) isNamed(c column, name string) bool {
	return c.name == name || f.db.Kind != connect.Postgres && strings.EqualFold(c.name, name)
}

// postgresColumns follows each domain to the type under it. It writes an enum as MySQL does, and money with its locale's places.
const postgresColumns = `WITH RECURSIVE typed (name, id, modifier) AS (
		SELECT attname, atttypid, atttypmod FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
		UNION ALL
		SELECT name, typbasetype, typtypmod FROM typed JOIN pg_type ON pg_type.oid = id WHERE typtype = 'd')
	SELECT name::text, CASE
		WHEN typtype = 'e' THEN (SELECT 'enum(' || string_agg('''' || replace(replace(enumlabel, chr(92), repeat(chr(92), 2)), '''', '''''') || '''', ',' ORDER BY enumsortorder) || ')'
			FROM pg_enum WHERE enumtypid = id)
		WHEN id = 'money'::regtype THEN 'money(19,' || scale(0::money::numeric) || ')'
		WHEN typname = 'citext' THEN 'citext'
		ELSE format_type(id, modifier) END, 0
	FROM typed JOIN pg_type ON pg_type.oid = id WHERE typtype <> 'd'`

// declaredColumns returns the name and the type of each, and 1 if the server may fill a NULL there.
func (f *forwarder) declaredColumns(ctx context.Context, pool *sql.DB) ([][]string, error) {
	switch f.db.Kind {
	case connect.Postgres:
		return f.db.All(ctx, pool, postgresColumns, f.db.QuoteTable(f.Table))
	case connect.MySQL:
		return f.askMySQL(ctx, pool, `SELECT CAST(column_name AS CHAR), CAST(column_type AS CHAR), data_type = 'timestamp' AND is_nullable = 'NO'
			FROM information_schema.columns`, "")
	}
	_, table := f.schemaAndTable()
	return f.db.All(ctx, pool, "SELECT name, type, 0 FROM pragma_table_info(?)", table)
}

func (f *forwarder) schemaAndTable() (schema any, table string) {
	if schema, table, dotted := strings.Cut(f.Table, "."); dotted {
		return schema, table
	}
	return nil, f.Table
}

func (f *forwarder) askMySQL(ctx context.Context, pool *sql.DB, selection, condition string) ([][]string, error) {
	schema, table := f.schemaAndTable()
	return f.db.All(ctx, pool, selection+" WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ?"+condition, schema, table)
}

// inspectMySQL checks what the others check themselves. MySQL updates the row that collides
// in any unique index, and if there is none it inserts.
func (f *forwarder) inspectMySQL(ctx context.Context, pool *sql.DB) error {
	engines, err := f.askMySQL(ctx, pool, "SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine)", " AND transactions <> 'YES'")
	if len(engines) > 0 {
		return fmt.Errorf("its engine, %s, has no transactions, so a crash would repeat rows; use InnoDB", engines[0][0])
	}
	if err != nil || f.Mode == modeInsert {
		return err
	}
	rows, err := f.askMySQL(ctx, pool, "SELECT CAST(index_name AS CHAR), CAST(column_name AS CHAR), sub_part FROM information_schema.statistics", " AND non_unique = 0")
	if err != nil {
		return err
	}
	type index struct{ columns, written, wholeKeys int }
	indexes := map[string]index{}
	for _, r := range rows {
		x := indexes[r[0]]
		x.columns++
		if i := slices.IndexFunc(f.columns, func(c column) bool { return f.isNamed(c, r[1]) }); i >= 0 {
			x.written++
			if f.columns[i].key && r[2] == "" {
				x.wholeKeys++
			}
		}
		indexes[r[0]] = x
	}
	err = fmt.Errorf("it has no unique index on just the key, %s", strings.Join(f.Key, ", "))
	for name, x := range indexes {
		switch {
		case x.wholeKeys == len(f.Key) && x.columns == len(f.Key):
			err = nil
		case x.written > 0 && x.wholeKeys < len(f.Key):
			return fmt.Errorf("its unique index %s is not on the key, so MySQL could update the wrong row", name)
		}
	}
	return err
}
