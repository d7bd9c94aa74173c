package script

import (
	"testing"

	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// tablesConfig is a workflow with real tables.
type tablesConfig struct {
	*fakeConfig
	tables []agent.Table
}

func (c tablesConfig) Tables() []agent.Table { return c.tables }

func loadTable(name string, settings table.Settings, content string, columns ...udr.Field) *table.Table {
	settings.File = agent.Path(name + ".csv")
	settings.Format = csv.Format
	t := must(table.New(name, must(udr.RecordType(name+"Row", columns...)), settings))
	must(0, t.Load([]byte(content)))
	return t
}

// runWith runs a script on one call, and returns its log or else its mistakes.
func runWith(text string, tables ...agent.Table) []string {
	config := &fakeConfig{input: callType}
	config.batch = &fakeBatch{config: config}
	m, err := Compile("/flows/rate.weir", text, tablesConfig{config, tables}).Bind(config)
	if err != nil {
		return []string{err.Error()}
	}
	return rig{m, config.batch}.run(newCall("02079460123", 61))
}

func TestAScriptGetsTheRowsThatAreInForce(t *testing.T) {
	topUps := loadTable("topups", table.Settings{Several: true, Keys: []string{"account"}, ValidTo: "to"},
		"account,minutes,to\nacme,100,\nacme,5,2026-03-25\nacme,20,2026-03-26\nzeta,1,\n",
		field("account", udr.StringType), field("minutes", udr.IntType), optional("to", udr.TimeType))
	expect(t, runWith(`func consume(call Asterisk) {
		for _, row := range topups.rows(call.accountcode, call.start) { debug(row.minutes) }
		none := topups.rows("nobody", call.start)
		debug(len(none))
	}`, topUps), "20", "100", "0")
	expect(t, runWith(`func consume(call Asterisk) { row, found := topups.lookup("acme", call.start) }`, topUps),
		`/flows/rate.weir:1:52: the table topups has no method "lookup"; use rows`)
}
