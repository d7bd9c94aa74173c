// Package sql is the forwarder that puts records into a database table, exactly once: a
// marker of the batch commits with its rows.
package sql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/connect/database"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const (
	modeInsert = "insert"
	modeAdd    = "add"
)

// Settings configures the SQL forwarder.
type Settings struct {
	Connection string             `yaml:"connection" required:"true" doc:"The database."`
	Table      string             `yaml:"table" required:"true" doc:"The table, as TABLE or SCHEMA.TABLE."`
	Mode       string             `yaml:"mode" default:"insert" enum:"insert,replace,add" doc:"What a record does to the row that has its key: insert is refused, replace overwrites it, and add adds its numbers."`
	Key        []string           `yaml:"key" doc:"The fields that tell one row from the others, for replace and add."`
	Add        []string           `yaml:"add" doc:"The fields that add adds: all numbers outside the key, unless set."`
	Columns    config.Map[string] `yaml:"columns" doc:"The column of each field whose name differs."`
}

// Factory makes SQL forwarders.
var Factory = agent.Define("sql", func(s Settings) *forwarder { return &forwarder{Settings: s} }).
	WithSummary("Writes records to a table of a database, exactly once.")

type forwarder struct {
	Settings
	db *database.DB
	// fullName tells the forwarder from all others, and name is that as the markers write it.
	fullName, name string
	// columns has one for each field.
	columns []column
	// inspected is when the table was last found fit.
	inspected time.Time
}

func (f *forwarder) Configure(config agent.Config) (err error) {
	f.db, err = database.Find(config, f.Connection)
	f.fullName = config.Workflow().Name() + "/" + config.System().Context() + "/" + config.Name()
	input := config.Input()
	if input == nil || input.Kind() != udr.KindRecord {
		return errors.Join(err, agent.Mistakef("", "it takes records, not bytes"))
	}
	f.columns = nil
	for _, field := range input.Fields() {
		f.columns = append(f.columns, newColumn(field))
	}
	find := func(setting, name string) *column {
		if i, found := input.Index(name); found {
			return &f.columns[i]
		}
		err = errors.Join(err, agent.Mistakef(setting, "%s has no field %q%s", input, name, suggest.Hint(name, input.FieldNames())))
		return new(column)
	}
	for _, renamed := range f.Columns {
		c := find("columns."+renamed.Key, renamed.Key)
		c.name = cmp.Or(renamed.Value, c.name)
	}
	for i, name := range f.Key {
		find(fmt.Sprint("key.", i), name).key = true
	}
	for i, name := range f.Add {
		if c := find(fmt.Sprint("add.", i), name); c.wrapper != nil && (f.Mode != modeAdd || c.key || !c.isNumber()) {
			err = errors.Join(err, agent.Mistakef(fmt.Sprint("add.", i), "only mode: add can add, and only a number outside the key"))
		}
	}
	for i := range f.columns {
		c := &f.columns[i]
		c.adds = f.Mode == modeAdd && !c.key && c.isNumber() && (f.Add == nil || slices.Contains(f.Add, c.field.Name))
		if slices.ContainsFunc(f.columns[:i], func(other column) bool { return other.name == c.name }) {
			err = errors.Join(err, agent.Mistakef("columns", "two fields go to the column %q", c.name))
		}
	}
	return errors.Join(err, f.checkMode(), f.followAggregates(config))
}

func (f *forwarder) checkMode() error {
	switch {
	case f.Mode == modeInsert && len(f.Key) > 0:
		return agent.Mistakef("key", "insert has no use for a key; set mode to replace or add")
	case f.Mode != modeInsert && len(f.Key) == 0:
		return agent.Mistakef("mode", "%s needs a key", f.Mode)
	case f.Mode == modeAdd && !slices.ContainsFunc(f.columns, func(c column) bool { return c.adds }):
		return agent.Mistakef("mode", "add needs an int, decimal, float or duration field outside the key")
	}
	return nil
}

// RefusesCorrections implements [plan.CorrectionRefuser].
func (f *forwarder) RefusesCorrections() string {
	if f.Mode == modeInsert || f.Mode == modeAdd {
		return ""
	}
	return "a reversal would replace its row, and not cancel it; use the mode insert or add"
}

// Send only takes a place in the profile's transaction, whose Commit does the work.
func (f *forwarder) Send(ctx context.Context, out agent.Outbox) (agent.Delivery, error) {
	shared, err := out.Join("sql:"+f.db.Name(), func() (agent.Transaction, error) { return &transaction{ctx: ctx, db: f.db}, nil })
	if err != nil {
		return agent.Delivery{}, err
	}
	t := shared.(*transaction)
	t.parts = append(t.parts, &part{forwarder: f, out: out})
	return agent.Delivery{Location: fmt.Sprint(f.db.Place(), "/", f.Table, "/", out.TxnID())}, nil
}

func (f *forwarder) Close() error { return f.db.Close() }

// Locate implements [agent.Locator].
func (f *forwarder) Locate(agent.System) agent.Location {
	return agent.Location{Place: f.db.Place() + "/" + f.Table}
}

// IsEmpty implements [plan.Inspector].
func (f *forwarder) IsEmpty(ctx context.Context) (empty bool, _ error) {
	err := f.db.Do(ctx, func(db *sql.DB) error {
		return db.QueryRowContext(ctx, "SELECT NOT EXISTS (SELECT 1 FROM "+f.db.QuoteTable(f.Table)+")").Scan(&empty)
	})
	return empty, err
}
