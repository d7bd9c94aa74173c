package e2e

import (
	"database/sql"
	"maps"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	_ "modernc.org/sqlite"

	"github.com/weir/weir/e2e/scenario"
)

// TestDatabaseScenarios adds the command "sqlite FILE STATEMENTS".
func TestDatabaseScenarios(t *testing.T) {
	t.Parallel()
	commands := maps.Clone(scenario.Commands)
	commands["sqlite"] = func(ts *testscript.TestScript, _ bool, args []string) {
		pool, err := sql.Open("sqlite", ts.MkAbs(args[0])+"?_pragma=busy_timeout(60000)")
		ts.Check(err)
		defer pool.Close()
		_, err = pool.Exec(args[1])
		ts.Check(err)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/database", Cmds: commands, RequireUniqueNames: true})
}
