package disk

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/weir/weir/pkg/agent"
)

// idleFiles take three turns to check.
const idleFiles = 2*stampsPerTurn + 1

// watched is a folder of empty files, in which a scan finds nothing to take.
type watched struct {
	*testing.T
	*collector
}

type noFolders struct{ agent.Workflow }

func (noFolders) Folders() []string { return nil }

func newWatched(t *testing.T) watched {
	settings := Settings{Dir: agent.Path(t.TempDir()), Match: "*.csv", Subfolders: true, Copies: "read"}
	w := watched{t, &collector{Settings: settings, workflow: noFolders{}}}
	w.must(os.Mkdir(w.path("sub"), 0o777))
	for i := range idleFiles {
		w.must(os.WriteFile(w.path(fmt.Sprintf("%04d.csv", i)), nil, 0o666))
	}
	t.Cleanup(w.Monitor())
	return w
}

func (w watched) path(name string) string { return filepath.Join(string(w.Dir), name) }

func (w watched) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w watched) scan() {
	w.Helper()
	_, err := w.Scan(w.Context(), nil)
	w.must(err)
}

// rest scans until the folders' stamps are trusted, and lets the file system's clock tick.
func (w watched) rest() {
	w.scan()
	w.lookout.foldersSince = w.lookout.foldersSince.Add(-coarsestTick)
	w.scan()
	time.Sleep(20 * time.Millisecond)
}

// checksToNotice returns 0 if a whole round notices nothing.
func (w watched) checksToNotice() int {
	for checks := 1; checks <= 3; checks++ {
		if w.UnchangedUntil(w.lookout.scanned).IsZero() {
			return checks
		}
	}
	return 0
}

func TestEveryChangeEndsTheRest(t *testing.T) {
	w := newWatched(t)
	for _, isNotified := range []bool{runtime.GOOS == "linux", false} {
		if !isNotified {
			w.lookout.notifier.close()
		}
		old := "1500.csv"
		for _, c := range []struct {
			name   string
			change func() error
			// checks is how many it takes without notifications.
			checks int
		}{
			{"nothing", func() error { return nil }, 0},
			{"a new file", func() error { return os.WriteFile(w.path("new.csv"), nil, 0o666) }, 1},
			{"a recent file that grows", func() error { return os.Truncate(w.path("new.csv"), 1) }, 1},
			{"a removal", func() error { return os.Remove(w.path("new.csv")) }, 1},
			{"a new file in a subfolder", func() error { return os.WriteFile(w.path("sub/new"), nil, 0o666) }, 1},
			{"a rename", func() error { return os.Rename(w.path("sub/new"), w.path("sub/new.csv")) }, 1},
			{"a replacement", func() error { return os.Rename(w.path("sub/new.csv"), w.path("0007.csv")) }, 1},
			{"an old file that is touched", func() error { return os.Chtimes(w.path(old), time.Unix(1, 0), time.Unix(1, 0)) }, 2},
		} {
			if !isNotified {
				old = "1400.csv"
			}
			w.rest()
			w.must(c.change())
			want := c.checks
			if isNotified {
				want = min(want, 1)
			}
			if got := w.checksToNotice(); got != want {
				t.Errorf("%s, notified %t: noticed at check %d, want %d", c.name, isNotified, got, want)
			}
		}
	}
}

func TestAScanHoldsOnlyAsFarAsAllHasBeenChecked(t *testing.T) {
	w := newWatched(t)
	w.scan()
	if !w.UnchangedUntil(time.Now().Add(coarsestTick)).IsZero() {
		t.Error("a folder's stamp was trusted that may be from the tick of a change")
	}
	w.rest()
	at := func(seconds int) time.Time { return w.lookout.scanned.Add(time.Duration(seconds) * time.Second) }
	for i, want := range []int{0, 0, 1, 1, 1, 4} {
		if got := w.UnchangedUntil(at(i + 1)); !got.Equal(at(want)) {
			t.Errorf("check %d: unchanged until %v, want %v", i+1, got, at(want))
		}
	}
	if !w.UnchangedUntil(at(3600)).IsZero() {
		t.Error("no scan is due after an hour")
	}
}

func TestAScanThatFindsSomethingNeverHolds(t *testing.T) {
	w := newWatched(t)
	w.must(os.WriteFile(w.path("new.csv"), []byte("a\n"), 0o666))
	w.rest()
	if w.checksToNotice() != 1 {
		t.Error("it rests while a file is ready")
	}
}

func TestTheEndOfAWaitEndsTheRest(t *testing.T) {
	w := newWatched(t)
	w.After = "delete"
	w.Settle = 5 * time.Second
	file, err := os.Create(w.path("new.csv"))
	w.must(err)
	w.rest()
	if w.checksToNotice() != 0 || !w.UnchangedUntil(time.Now().Add(w.Settle)).IsZero() {
		t.Error("it must rest until the files have settled, and no longer")
	}
	w.must(file.Close())
}
