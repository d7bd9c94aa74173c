package e2e

import (
	"bytes"
	"database/sql"
	"os"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/weir/weir/bench/workload"
	"github.com/weir/weir/e2e/scenario"
	"github.com/weir/weir/pkg/client"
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

func TestLong_ABackupHoldsTheFilesOfLargeBatches(t *testing.T) {
	t.Parallel()
	j := newJob(t, 50_000, 2)
	j.crash("staged#1", runArgs...)
	j.weir(runArgs...)
	j.weir("backup", "saved")
	j.must(os.RemoveAll(j.path(".weir")))
	j.weir("restore", "saved")
	j.checkRated()
	if files, _ := j.list(".weir/keys"); len(files) != 2 {
		t.Errorf("the keys of two batches are in %q", files)
	}

	sources, _ := j.list("in")
	content, err := os.ReadFile(j.path("in", sources[0]))
	j.must(err)
	j.must(os.WriteFile(j.path("in", "again.csv"), content, 0o666))
	j.must(scenario.Age(j.path("in")))
	j.weir(runArgs...)
	if got := j.audited(); got.Out != j.expected.Out || got.In == j.expected.In {
		t.Errorf("with a file sent again, the audit adds up to %+v, after %+v", got, j.expected)
	}

	keys, err := workload.Examples(j.dir)
	j.must(err)
	traced := keys[string(client.EndDelivered)]
	if endings := printed[client.Ending](j, "trace", traced); len(endings) == 0 || endings[0].End != client.EndDelivered {
		t.Errorf("the trace has %+v", endings)
	}
	j.must(os.RemoveAll(j.path(".weir", "trails")))
	j.refused("trails", "trace", traced)
}
