package e2e

import (
	"database/sql"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	_ "modernc.org/sqlite"

	"github.com/weir/weir/e2e/scenario"
)

// commands adds "sqlite FILE STATEMENTS", which prints the one value of a SELECT.
func commands() map[string]func(*testscript.TestScript, bool, []string) {
	all := maps.Clone(scenario.Commands)
	all["sqlite"] = func(ts *testscript.TestScript, _ bool, args []string) {
		pool, err := sql.Open("sqlite", ts.MkAbs(args[0])+"?_pragma=busy_timeout(60000)")
		ts.Check(err)
		defer pool.Close()
		if strings.HasPrefix(args[1], "SELECT") {
			var value string
			ts.Check(pool.QueryRow(args[1]).Scan(&value))
			_, err = fmt.Fprintln(ts.Stdout(), value)
		} else {
			_, err = pool.Exec(args[1])
		}
		ts.Check(err)
	}
	return all
}

func TestLong_DatabaseScenarios(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{Dir: "testdata/database", Cmds: commands(), RequireUniqueNames: true})
}
