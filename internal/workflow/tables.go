package workflow

import (
	"cmp"
	"context"
	"fmt"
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
	// Path is where its file or folder is, or was before the workflow's folder was copied. Copied means
	// that it is read from that copy, which never changes.
	Path   string
	Copied bool
	// Declared is its place in the workflow.
	Declared config.Finding
	// Read returns the content that it should have now. It waits for a file that is being
	// written, and then fails with [writers.ErrUnfinished].
	Read func(context.Context) ([]byte, error)
}

// Await waits for the writers of the table's file, or of each of its notices, by a function of package writers.
func (t Table) Await(ctx context.Context, wait func(context.Context, string) error) error {
	if !t.IsFolder() {
		return wait(ctx, t.Path)
	}
	names, err := listNotices(t.Path)
	if err != nil {
		return err
	}
	return eachNotice(t.Path, names, func(_ int, path string) error { return wait(ctx, path) })
}

// ReadFrom has the table read another file or folder than its own, which nobody is writing.
func (t *Table) ReadFrom(path string) {
	t.Path = path
	t.Read = t.reader(path, readStill)
	if t.IsFolder() {
		t.SetFolder(table.Folder(path))
	}
}

type fileReader func(ctx context.Context, path string) ([]byte, error)

func readStill(_ context.Context, path string) ([]byte, error) { return os.ReadFile(path) }

func (t Table) reader(path string, read fileReader) func(context.Context) ([]byte, error) {
	if t.IsFolder() {
		return func(ctx context.Context) ([]byte, error) { return readNotices(ctx, path, read) }
	}
	return func(ctx context.Context) ([]byte, error) {
		if isFolder(path) {
			return nil, fmt.Errorf("%s is a folder; to read the notices in it, set folder and full in place of file", path)
		}
		return read(ctx, path)
	}
}

func (l *loader) loadTables(section *config.Value) {
	keys, items := l.Pairs(section)
	var tables []*table.Table
	var connections []func()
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
		loaded.Path, loaded.Copied = l.original(pathOf(given))
		if t.IsFolder() {
			t.SetFolder(table.Folder(loaded.Path))
		}
		loaded.Read, err = l.readerOf(given, loaded)
		for _, mistake := range config.Mistakes(err) {
			l.place(name, key, places, mistake)
		}
		l.workflow.Tables = append(l.workflow.Tables, loaded)
		tables = append(tables, t)
		connections = append(connections, func() {
			for _, mistake := range config.Mistakes(t.FindHolidays(tables)) {
				l.place(name, key, places, mistake)
			}
		})
	}
	for _, connect := range connections { // a table may name a later one
		connect()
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

func pathOf(given table.Settings) string { return cmp.Or(string(given.File), string(given.Folder)) }

func (l *loader) readerOf(given table.Settings, t Table) (func(context.Context) ([]byte, error), error) {
	path := pathOf(given)
	switch {
	case given.File != "" && given.Folder != "":
		return nil, agent.Mistakef("folder", "a table has a file or a folder, and not both")
	case (path == "") == (given.Query == "") || (given.Query == "") != (given.Connection == ""):
		return nil, agent.Mistakef("", "a table needs a file, or else a connection and a query, or a folder of notices")
	case t.Copied:
		return t.reader(path, readStill), nil
	case path != "":
		return t.reader(path, writers.ReadFile), nil
	}
	connection, err := l.catalog.System.Connection(given.Connection)
	if err != nil {
		return nil, agent.Mistakef("connection", "%v", err)
	}
	return func(ctx context.Context) ([]byte, error) { return l.catalog.Query(ctx, connection, given.Query) }, nil
}

// NamesOfTable returns those by which a script may reach a table: its own, and that of each table whose holidays it has.
func (w *Workflow) NamesOfTable(name string) []string {
	names := []string{name}
	for _, t := range w.Tables {
		if t.Holidays() == name {
			names = append(names, t.Name())
		}
	}
	return names
}
