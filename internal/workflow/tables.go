package workflow

import (
	"context"
	"os"
	"time"

	"github.com/weir/weir/internal/settings"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/pkg/agent"
)

// Table is a lookup table, and where its rows come from.
type Table struct {
	*table.Table
	// Reload is how often a run that watches reads it again, or 0.
	Reload time.Duration
	// Queried means that they come from a database.
	Queried bool
	// Read returns the content that it should have now.
	Read func(context.Context) ([]byte, error)
}

func (l *loader) loadTables(section *settings.Value) {
	keys, items := l.Pairs(section)
	for i, key := range keys {
		name := l.name(key, scriptName)
		var given table.Settings
		places := l.Fill(name, key, items[i], &given, "columns")
		columns := places.Value("columns")
		if columns == nil {
			l.Errorf(key, "%s: the setting \"columns\" is missing; write them as {prefix: string, rate: decimal}", name)
			continue
		}
		row := (&typeLoader{loader: l}).record(name+"Row", columns, true)
		t, err := table.New(name, row, given)
		for _, mistake := range settings.Mistakes(err) {
			l.place(name, key, places, mistake)
		}
		read, err := l.readerOf(given)
		for _, mistake := range settings.Mistakes(err) {
			l.place(name, key, places, mistake)
		}
		l.workflow.Tables = append(l.workflow.Tables, Table{t, given.Reload, given.Query != "", read})
	}
}

func (l *loader) readerOf(given table.Settings) (func(context.Context) ([]byte, error), error) {
	switch {
	case (given.File == "") == (given.Query == "") || (given.Query == "") != (given.Connection == ""):
		return nil, agent.Mistakef("", "a table needs a file, or else a connection and a query")
	case given.File != "":
		return func(context.Context) ([]byte, error) { return os.ReadFile(string(given.File)) }, nil
	}
	connection, err := l.catalog.System.Connection(given.Connection)
	if err != nil {
		return nil, agent.Mistakef("connection", "%v", err)
	}
	return func(ctx context.Context) ([]byte, error) { return l.catalog.Query(ctx, connection, given.Query) }, nil
}
