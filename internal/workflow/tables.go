package workflow

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/infra/writers"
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
	// Path is where its file is, or was before the workflow's folder was copied. Copied means
	// that it is read from that copy, which never changes.
	Path   string
	Copied bool
	// Declared is its place in the workflow.
	Declared config.Finding
	// Read returns the content that it should have now. It waits for a file that is being
	// written, and then fails with [writers.ErrUnfinished].
	Read func(context.Context) ([]byte, error)
}

// CheckTables returns the faults of the tables whose files were copied with the workflow.
func (w *Workflow) CheckTables(ctx context.Context) (report config.Report) {
	for _, t := range w.Tables {
		if !t.Copied {
			continue
		}
		content, err := t.Read(ctx)
		if err == nil {
			_, err = t.Count(content)
		}
		faults, areFaults := errors.AsType[table.Faults](err)
		if err != nil && !areFaults {
			faults = table.Faults{{Cause: err}}
		}
		for _, fault := range faults {
			report = append(report, config.Finding{File: t.Path, Line: int(fault.Line), Column: 1, Message: fault.Cause.Error()})
		}
	}
	return report
}

func (l *loader) loadTables(section *config.Value) {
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
		for _, mistake := range config.Mistakes(err) {
			l.place(name, key, places, mistake)
		}
		loaded := Table{Table: t, Reload: given.Reload, Queried: given.Query != ""}
		loaded.Declared = config.Finding{Line: key.Line, Column: key.Column}
		loaded.Path, loaded.Copied = l.original(string(given.File))
		loaded.Read, err = l.readerOf(given, loaded.Copied)
		for _, mistake := range config.Mistakes(err) {
			l.place(name, key, places, mistake)
		}
		l.workflow.Tables = append(l.workflow.Tables, loaded)
	}
}

// original returns where a file of a copied workflow came from, or else its own path.
func (l *loader) original(path string) (_ string, copied bool) {
	name, err := filepath.Rel(l.source, path)
	if l.source == l.workflow.Dir || err != nil || !filepath.IsLocal(name) {
		return path, false
	}
	return filepath.Join(l.workflow.Dir, name), true
}

func (l *loader) readerOf(given table.Settings, copied bool) (func(context.Context) ([]byte, error), error) {
	switch {
	case (given.File == "") == (given.Query == "") || (given.Query == "") != (given.Connection == ""):
		return nil, agent.Mistakef("", "a table needs a file, or else a connection and a query")
	case copied:
		return func(context.Context) ([]byte, error) { return os.ReadFile(string(given.File)) }, nil
	case given.File != "":
		return func(ctx context.Context) ([]byte, error) { return writers.ReadFile(ctx, string(given.File)) }, nil
	}
	connection, err := l.catalog.System.Connection(given.Connection)
	if err != nil {
		return nil, agent.Mistakef("connection", "%v", err)
	}
	return func(ctx context.Context) ([]byte, error) { return l.catalog.Query(ctx, connection, given.Query) }, nil
}
