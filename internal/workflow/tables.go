package workflow

import (
	"github.com/weir/weir/internal/settings"
	"github.com/weir/weir/internal/table"
)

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
		l.workflow.tables = append(l.workflow.tables, lookup{t, string(given.File)})
	}
}
