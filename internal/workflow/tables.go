package workflow

import (
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/table"
)

func (l *loader) loadTables(section *value) {
	keys, items := l.pairs(section)
	for i, key := range keys {
		name := l.name(key, scriptName)
		var settings table.Settings
		places := l.loadSettings(name, key, items[i], &settings, "columns")
		columns := places.values["columns"]
		if columns == nil {
			l.errorf(key, "%s: the setting \"columns\" is missing; write them as {prefix: string, rate: decimal}", name)
			continue
		}
		row := (&typeLoader{loader: l}).record(name+"Row", columns, true)
		t, err := table.New(name, row, settings, l.catalog.TableFormat)
		for _, mistake := range engine.Mistakes(err) {
			l.place(name, key, places, mistake)
		}
		l.workflow.tables = append(l.workflow.tables, lookup{t, string(settings.File)})
	}
}
