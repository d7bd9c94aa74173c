package sqlite_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/store/sqlstore"
	"github.com/weir/weir/pkg/agent"
)

var (
	lost, won = agent.Attempt{TxnID: 7, Number: 1}, agent.Attempt{TxnID: 7, Number: 2}
	largePage = bytes.Repeat([]byte("page"), 30_000)
)

// pageStore has a large page of usage from the attempt that won, and one of a trail from each.
type pageStore struct {
	*testing.T
	*sqlstore.Store
}

func newPageStore(t *testing.T) pageStore {
	opened, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	s := pageStore{t, opened}
	s.ok(err)
	t.Cleanup(func() { s.ok(opened.Close()) })
	s.ok(s.StageTrail(t.Context(), lost, trail.Page{Notes: largePage}))
	s.ok(s.StageTrail(t.Context(), won, trail.Page{Notes: largePage}))
	s.ok(s.StageUsage(t.Context(), won, usage.Page{Shape: new(usage.Shape), Data: largePage}))
	s.ok(s.FinaliseEvents(t.Context(), won, &batch.Audit{TxnID: won.TxnID, Attempt: won.Number, Committed: time.Now()}))
	return s
}

func (s pageStore) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s pageStore) expectTrailFiles(want ...string) {
	s.Helper()
	got, err := fs.Glob(os.DirFS(filepath.Join(s.Folder, sqlstore.TrailFolder)), "*")
	if err != nil || !slices.Equal(got, want) {
		s.Fatalf("the files of trails are %q (%v), want %q", got, err, want)
	}
}

func TestADamagedFileOfAPageIsNamed(t *testing.T) {
	s := newPageStore(t)
	for folder, read := range map[string]func() ([]byte, error){
		sqlstore.TrailFolder: func() ([]byte, error) { return s.TrailPage(t.Context(), store.PageID{Attempt: won}) },
		sqlstore.UsageFolder: func() ([]byte, error) { return s.UsagePage(t.Context(), store.PageID{Attempt: won}) },
	} {
		if page, err := read(); err != nil || !bytes.Equal(page, largePage) {
			t.Fatalf("%s: the sound page was not read: %v", folder, err)
		}
		path := filepath.Join(s.Folder, folder, "7-2-0")
		sound, err := os.ReadFile(path)
		s.ok(err)
		for _, damaged := range [][]byte{nil, sound[:len(sound)-1], make([]byte, len(sound)), bytes.Replace(sound, []byte("page"), []byte("pagf"), 1)} {
			s.ok(os.WriteFile(path, damaged, 0o666))
			if _, err := read(); err == nil || !strings.HasPrefix(err.Error(), path+" is damaged") {
				t.Errorf("%s: got %v", folder, err)
			}
		}
		s.ok(os.Remove(path))
		if _, err := read(); !errors.Is(err, store.ErrLost) {
			t.Errorf("%s: got %v for a file that has gone", folder, err)
		}
	}
}

func TestAFileOfUsageWithoutAChecksumIsRead(t *testing.T) {
	s := newPageStore(t)
	w := usage.Writer{Layout: new(usage.Layout)}
	w.Add(nil, &usage.Row{Source: "calls.csv", Correction: usage.Reversal})
	stored := w.Take().Data
	s.ok(os.WriteFile(filepath.Join(s.Folder, sqlstore.UsageFolder, "7-2-0"), stored, 0o666))
	if page, err := s.UsagePage(t.Context(), store.PageID{Attempt: won}); err != nil || !bytes.Equal(page, stored) {
		t.Errorf("got %d bytes and %v", len(page), err)
	}
}

func TestTheFilesOfAnAttemptGoOnceItHasLost(t *testing.T) {
	s := newPageStore(t)
	failed := agent.Attempt{TxnID: 8, Number: 1}
	s.ok(s.StageTrail(t.Context(), failed, trail.Page{Notes: largePage}))
	s.ok(s.StageUsage(t.Context(), failed, usage.Page{Shape: new(usage.Shape), Data: largePage}))
	s.ok(s.FinaliseEvents(t.Context(), agent.Attempt{TxnID: failed.TxnID}, nil))
	s.expectTrailFiles("7-2-0")
	if files, err := os.ReadDir(filepath.Join(s.Folder, sqlstore.UsageFolder)); err != nil || len(files) != 1 {
		t.Errorf("the files of usage are %v (%v)", files, err)
	}
}

func TestPruningRemovesOnlyTheFilesOfTrailsThatHaveGone(t *testing.T) {
	s := newPageStore(t)
	s.ok(s.StageTrail(t.Context(), agent.Attempt{TxnID: 8, Number: 1}, trail.Page{Notes: largePage}))
	folder, longAgo := filepath.Join(s.Folder, sqlstore.TrailFolder), time.Now().AddDate(0, 0, -1)
	for _, name := range []string{"2026-01-01.txt", "6-1-0", "9-1-0", "7-2-0-DRAFT"} {
		s.ok(os.WriteFile(filepath.Join(folder, name), nil, 0o666))
	}
	for _, name := range []string{"2026-01-01.txt", "6-1-0", "7-2-0", "8-1-0", "7-2-0-DRAFT"} {
		s.ok(os.Chtimes(filepath.Join(folder, name), longAgo, longAgo))
	}
	_, err := s.Prune(t.Context(), store.Cutoffs{}, false)
	s.ok(err)
	s.expectTrailFiles("2026-01-01.txt", "7-2-0", "8-1-0", "9-1-0")
}

func TestAPrunedTrailFreesItsRoomAtOnce(t *testing.T) {
	s := newPageStore(t)
	before, err := s.Size(t.Context())
	s.ok(err)
	_, err = s.Prune(t.Context(), store.Cutoffs{Trails: time.Now().Add(time.Hour)}, false)
	s.ok(err)
	s.expectTrailFiles()
	if after, err := s.Size(t.Context()); err != nil || before-after < int64(len(largePage)) {
		t.Errorf("the size has gone from %d to %d (%v)", before, after, err)
	}
}

func TestAPurgeLeavesNoFileOfATrailThatWasReplaced(t *testing.T) {
	s := newPageStore(t)
	replaced := bytes.ToUpper(largePage)
	s.ok(s.ReplaceTrail(t.Context(), store.PageID{Attempt: won}, trail.Page{Notes: replaced}))
	s.ok(s.Purge(t.Context()))
	s.expectTrailFiles()
	if page, err := s.TrailPage(t.Context(), store.PageID{Attempt: won}); err != nil || !bytes.Equal(page, replaced) {
		t.Errorf("got %d bytes and %v", len(page), err)
	}
}
