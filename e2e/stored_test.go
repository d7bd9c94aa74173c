package e2e

import (
	"bytes"
	"database/sql"
	"os"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/weir/weir/e2e/scenario"
)

func TestLong_StoredFoldersOpenWhole(t *testing.T) {
	t.Parallel()
	scenario.Stored(t, newMachine, bin)
}

func TestAFolderFromANewerWeirIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"ledger.db", "store.db"} {
		j := newJob(t, 3000, 1)
		j.weir(runArgs...)
		db, err := sql.Open("sqlite", j.path(".weir", name))
		j.must(err)
		_, err = db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)`)
		j.must(err)
		j.must(db.Close())
		content := func() []byte {
			ledger, _ := os.ReadFile(j.path(".weir", "ledger.db"))
			store, _ := os.ReadFile(j.path(".weir", "store.db"))
			return append(ledger, store...)
		}
		before := content()
		for _, args := range [][]string{runArgs, {"audit"}, {"prune"}} {
			if p := j.command("weir", args...); p.Run() == nil || !strings.Contains(p.stderr.String(), "has format 999, but this weir knows only up to") {
				t.Errorf("%s", p)
			}
		}
		if len(before) == 0 || !bytes.Equal(before, content()) {
			t.Errorf("with a newer %s, the folder was changed", name)
		}
	}
}
