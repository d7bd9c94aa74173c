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

func TestLong_LostFilesStopWhatNeedsThemUntilTheLossIsAccepted(t *testing.T) {
	t.Parallel()
	const remedy = "weir restore --accept-lost-files"
	j := newJob(t, 50_000, 2)
	j.weir(runArgs...)
	j.refused("nothing is lost", "restore", "--accept-lost-files")
	sources, _ := j.list("in")
	content, err := os.ReadFile(j.path("in", sources[0]))
	j.must(err)
	j.must(os.WriteFile(j.path("in", "again.csv"), content, 0o666))
	j.must(scenario.Age(j.path("in")))

	for folder, commands := range map[string][][]string{
		"keys":   {runArgs},
		"trails": {{"rerate", ".", "--preview"}, {"erase", "447700900123", "--yes"}},
		"recent": {{"find", "--sum", "charge"}, {"erase", "447700900123", "--yes"}},
	} {
		j.must(os.Rename(j.path(".weir", folder), j.path("away")))
		for _, command := range append(commands, []string{"backup", "saved"}) {
			j.refused(remedy, command...)
		}
		j.must(os.Rename(j.path("away"), j.path(".weir", folder)))
	}

	for _, folder := range []string{"keys", "trails", "recent"} {
		files, _ := j.list(".weir/" + folder)
		for _, file := range files[:len(files)-1] {
			j.must(os.Truncate(j.path(".weir", folder, file), 100))
		}
	}
	j.weir("restore", "--accept-lost-files")
	j.weir(runArgs...)
	if got := j.audited(); got.Out != j.expected.Out || got.In == j.expected.In {
		t.Errorf("with a file sent again, the audit adds up to %+v, after %+v", got, j.expected)
	}
	j.weir("prune")
	if p := j.command("weir", "find", "--sum", "charge"); p.Run() != nil || !strings.Contains(p.stderr.String(), "has lost its copy of") {
		t.Errorf("%s", p)
	}
	j.weir("backup", "saved")

	j.must(os.RemoveAll(j.path(".weir", "usage")))
	j.refused(remedy, "backup", "later")
	if p := j.command("weir", "erase", "447700900123", "--yes"); p.Run() == nil || !strings.Contains(p.stdout.String(), "was not searched") {
		t.Errorf("%s", p)
	}
}

func TestAnOldCopyOfTheDataFolderGivesNoTxnIDTwice(t *testing.T) {
	t.Parallel()
	j := newJob(t, 3000, 3)
	sources, _ := j.list("in")
	j.must(os.Rename(j.path("in"), j.path("later")))
	j.must(os.Mkdir(j.path("in"), 0o777))
	deliver := func(source string, flags ...string) {
		j.must(os.Rename(j.path("later", source), j.path("in", source)))
		j.weir(append([]string{"run", "."}, flags...)...)
		j.must(os.Remove(j.path("in", source)))
	}
	deliver(sources[0])
	j.must(os.CopyFS(j.path("copy"), os.DirFS(j.path(".weir"))))
	deliver(sources[1])
	j.must(os.RemoveAll(j.path(".weir")))
	j.must(os.Rename(j.path("copy"), j.path(".weir")))
	deliver(sources[2], "--allow-state-change")

	outputs, _ := j.list("out")
	txnIDs := map[string]bool{}
	for _, name := range outputs {
		txnIDs[name[strings.LastIndex(name, "-"):]] = true
	}
	if len(txnIDs) != 3 {
		t.Errorf("the outputs are %q", outputs)
	}
}
