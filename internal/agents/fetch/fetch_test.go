package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/connect/remote/remotetest"
	"github.com/weir/weir/pkg/agent"
)

// rig is a collector, its server, and the marks that a ledger would hold.
type rig struct {
	*testing.T
	*remotetest.Server
	collector *collector
	marks     []agent.Mark
}

func newRig(t *testing.T, s Settings) *rig {
	s.Dir = "."
	s.Match = cmp.Or(s.Match, "*")
	s.Remember = time.Hour
	r := &rig{T: t, Server: remotetest.Start(t), collector: &collector{Settings: s}}
	r.must(r.collector.Configure(r.Config()))
	t.Cleanup(func() { r.must(r.collector.Close()) })
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) scan(ready, waiting int) agent.Scan {
	r.Helper()
	scan, err := r.collector.Scan(r.Context(), r.marks)
	r.must(err)
	if len(scan.Ready) != ready || len(scan.Waiting) != waiting {
		r.Fatalf("expected %d ready and %d waiting in %+v", ready, waiting, scan)
	}
	return scan
}

// commit takes the one source that is ready, which must be a whole file with this content.
func (r *rig) commit(content string) agent.Source {
	r.Helper()
	source := r.scan(1, 0).Ready[0]
	opened, err := r.collector.Open(r.Context(), source)
	r.must(err)
	defer opened.Close()
	if read, err := io.ReadAll(opened); string(read) != content || err != nil {
		r.Fatalf("read %q, %v", read, err)
	}
	end := agent.Position{Offset: source.Size, Checksum: xxhash.Sum64String(content)}
	r.marks = append(r.marks, agent.Mark{Key: source.Key, Name: source.Name, Note: source.Note, Time: time.Now(), Position: end, Done: true})
	return source
}

func TestAFileSettlesByOurClockAlone(t *testing.T) {
	r := newRig(t, Settings{After: "delete", Settle: 20 * time.Millisecond})
	r.Write("a", "half")
	time.Sleep(time.Until(r.scan(0, 1).Waiting[0].Until))
	r.Write("a", "half and the rest")
	time.Sleep(time.Until(r.scan(0, 1).Waiting[0].Until))
	r.commit("half and the rest")
}

func TestAFileThatNeverSettlesLetsARunEnd(t *testing.T) {
	r := newRig(t, Settings{})
	for changes := 1; changes <= maxChanges+1; changes++ {
		r.Write("a", strings.Repeat("x", changes))
		if until := r.scan(0, 1).Waiting[0].Until; until.IsZero() != (changes > maxChanges) {
			t.Errorf("after %d changes it waits until %v", changes, until)
		}
	}
}

func TestAnOldMarkerDoesNotReleaseASecondUpload(t *testing.T) {
	r := newRig(t, Settings{Marker: ".done"})
	r.Write("a", "first")
	r.Write("a.done", "")
	r.commit("first")
	r.Write("a", "sec")
	r.scan(0, 1)
}

func TestAnotherFileWithTheSameNameSizeAndTimeIsNotDeletedUnread(t *testing.T) {
	r := newRig(t, Settings{After: "delete", Staged: true})
	r.Write("a", "one")
	first := r.commit("one")
	r.Write("a", "two")
	r.must(r.collector.Dispose(t.Context(), first))
	second := r.commit("two")
	for range 2 {
		r.must(r.collector.Dispose(t.Context(), second))
	}
	if second.Key == first.Key || r.Has("a") {
		t.Errorf("the keys are %s and %s, and the file is there: %t", first.Key, second.Key, r.Has("a"))
	}
}

// dispose takes away the source that was committed last.
func (r *rig) dispose(ctx context.Context, source agent.Source) error {
	return r.collector.DisposeIfRead(ctx, source, r.marks[len(r.marks)-1].Position)
}

func (r *rig) expectFiles(want map[string]string) {
	r.Helper()
	got := map[string]string{}
	r.must(fs.WalkDir(os.DirFS(r.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(r.Dir, name))
		got[name] = string(content)
		return err
	}))
	if !maps.Equal(got, want) {
		r.Fatalf("the server has %.40q, not %.40q", got, want)
	}
}

func TestAFileThatComesAfterTheLastCheckIsNotTakenAway(t *testing.T) {
	start := strings.Repeat("the same start\n", 2000)
	for _, s := range []Settings{{After: "delete", Staged: true}, {After: "move", MoveTo: "done", Staged: true}} {
		for _, second := range []string{"short\n", start + "two\n"} {
			r := newRig(t, s)
			r.Write("a", start+"one\n")
			first := r.commit(start + "one\n")
			r.BeforeTaking(func() { r.Write("a", second) })
			r.must(r.dispose(t.Context(), first))
			r.expectFiles(map[string]string{"a": second})
		}
	}
}

func TestAFileThatCannotBeSetAsideIsDeletedInPlace(t *testing.T) {
	r := newRig(t, Settings{After: "delete", Staged: true})
	r.Write("a", "one")
	source := r.commit("one")
	obstacle := asideName(source) + "/file"
	r.BeforeTaking(func() { r.Write(obstacle, "") })
	r.must(r.dispose(t.Context(), source))
	r.expectFiles(map[string]string{obstacle: ""})
}

func TestADisposalThatBrokeOffIsFinished(t *testing.T) {
	for _, c := range []struct {
		aside, newer string
		want         map[string]string
	}{
		{"one", "", map[string]string{"done/a": "one"}},
		{"one", "six", map[string]string{"done/a": "one", "a": "six"}},
		{"two", "", map[string]string{"a": "two"}},
		{"two", "six", map[string]string{"a.2": "two", "a": "six"}},
	} {
		r := newRig(t, Settings{After: "move", MoveTo: "done", Staged: true})
		r.Write("a", "one")
		source := r.commit("one")
		// The run is stopped when the file is aside, at the request that would end that.
		ctx, stop := context.WithCancel(t.Context())
		r.BeforeTaking(func() {
			r.Write("a", c.aside)
			r.BeforeTaking(func() {
				stop()
				runtime.Goexit() // so the request is never carried out
			})
		})
		if err := r.dispose(ctx, source); err == nil || r.Has("a") {
			t.Fatalf("the file is not aside: %v", err)
		}
		if c.newer != "" {
			r.Write("a", c.newer)
		}
		r.must(r.dispose(t.Context(), source))
		r.expectFiles(c.want)
	}
}

func TestAFileOfTheSameSizeIsReadIfItsServerGivesNoTimes(t *testing.T) {
	r := newRig(t, Settings{Staged: true})
	write := func(content string) {
		r.Write("a", content)
		r.must(os.Chtimes(filepath.Join(r.Dir, "a"), time.Time{}, time.Unix(0, 0)))
	}
	start := strings.Repeat("the same start\n", 2000)
	for _, content := range []string{"one\n", "two\n", start + "one\n"} {
		write(content)
		r.commit(content)
		r.scan(0, 0)
	}
	// One that differs only near its end may repeat records, so it waits and says so.
	write(start + "two\n")
	r.scan(0, 1)
}

func TestAFileThatIsLeftInPlaceIsNotReadWithinItsSecond(t *testing.T) {
	t.Parallel()
	r := newRig(t, Settings{Staged: true})
	now := time.Now()
	write := func(content string) {
		r.Write("a", content)
		r.must(os.Chtimes(filepath.Join(r.Dir, "a"), now, now))
	}
	write("one\n")
	until := r.scan(0, 1).Waiting[0].Until
	if until.Sub(now) < time.Second {
		t.Errorf("it waits only %v", until.Sub(now))
	}
	write("two\n")
	time.Sleep(time.Until(until))
	r.commit("two\n")
}

func TestAFileThatIsReplacedUnderTheSameSizeAndTimeIsRead(t *testing.T) {
	r := newRig(t, Settings{Staged: true})
	r.Write("a", "one\n")
	r.commit("one\n")
	r.Write("a", "two\n")
	r.scan(0, 0)
	r.collector.rechecked = time.Now().Add(-recheckEvery)
	r.scan(1, 0)
	r.commit("two\n")
	r.scan(0, 0)

	r.Write("a", "six\n")
	next := &collector{Settings: r.collector.Settings}
	r.must(errors.Join(r.collector.Close(), next.Configure(r.Config())))
	r.collector = next
	r.commit("six\n")
}

func TestOfALargeFolderOnlyAShareIsReadAgain(t *testing.T) {
	s := &scan{collector: new(collector), began: time.Now(), files: map[remote.Path]remote.Stamp{}}
	for i := range 100 {
		s.files[remote.Path{Name: fmt.Sprint(i)}] = remote.Stamp{Size: recheckBytes - requestBytes}
	}
	if share := s.recheckShare(); share != 0.01 {
		t.Errorf("the share is %v", share)
	}
}

func TestASecondDeliveryIsReadOnlyPastTheFirstWithAWarning(t *testing.T) {
	r := newRig(t, Settings{After: "delete", Staged: true})
	r.Write("a", "one\n")
	r.must(r.collector.Dispose(t.Context(), r.commit("one\n")))
	r.Write("a", "one\ntwo\n")
	if scan := r.scan(1, 0); scan.Ready[0].From.Offset != 4 || !strings.Contains(fmt.Sprint(scan.Warnings), "only what follows byte 4") {
		t.Errorf("%+v", scan)
	}
}

func TestMarksAreForgottenOnlyIfTheirFilesAreSurelyGone(t *testing.T) {
	r := newRig(t, Settings{Staged: true})
	for i, name := range []string{"a", "b"} {
		r.Write(name, name)
		r.commit(name)
		r.marks[i].Time = time.Now().Add(-2 * time.Hour)
	}
	r.must(os.Remove(filepath.Join(r.Dir, "a")))
	if forget := r.scan(0, 0).Forget; len(forget) != 1 || forget[0].Key != r.marks[0].Key {
		t.Errorf("it forgets %+v", forget)
	}
	r.must(os.Remove(filepath.Join(r.Dir, "b")))
	if forget := r.scan(0, 0).Forget; len(forget) > 0 {
		t.Errorf("of a folder that may be out of reach it forgets %+v", forget)
	}
}

func TestLinksHiddenFilesAndUnsafeNamesAreNotCollected(t *testing.T) {
	r := newRig(t, Settings{Staged: true})
	for _, name := range []string{".hidden", "folder/a", "a\r\nDELE b"} {
		r.Write(name, "text")
	}
	r.must(os.Symlink("folder/a", filepath.Join(r.Dir, "link")))
	if unread := r.scan(0, 0).Unread; len(unread) != 1 || unread[0].Name != `"a\r\nDELE b"` {
		t.Errorf("it leaves %+v", unread)
	}
}

func TestACopyUnderAnotherNameWaitsForItsOriginalAndIsNotRead(t *testing.T) {
	r := newRig(t, Settings{Staged: true})
	const content = "id,units\nfirst,1000\nsecond,2000\n"
	r.Write("b", content)
	r.Write("a", content+"third,3000\n")
	if first := r.scan(1, 1).Ready[0]; first.Size != int64(len(content)) {
		t.Fatalf("the longer one goes first: %+v", first)
	}
	r.must(os.Remove(filepath.Join(r.Dir, "a")))
	r.commit(content)
	r.Write("a", content+"third,3000\n")
	if rest := r.scan(1, 0).Ready[0]; rest.From.Offset != int64(len(content)) {
		t.Errorf("it is read from %d", rest.From.Offset)
	}
}

func TestRotatedFilesAreFollowed(t *testing.T) {
	r := newRig(t, Settings{Match: "*.csv", Staged: true})
	r.Write("a.csv", "id,units\nfirst,1000\n")
	r.commit("id,units\nfirst,1000\n")
	r.Write("a.csv.2", "id,units\nfirst,1000\ntail,1\n")
	r.Write("a.csv.1", "id,units\nsecond,2\n")
	r.Write("a.csv", "id,units\nthird,33\n")
	if ready := r.scan(3, 0).Ready; ready[0].From.Offset != 0 || ready[1].From.Offset != 0 || ready[2].Size != int64(len("tail,1\n")) {
		t.Errorf("it reads %+v", ready)
	}
}

func TestALastRecordWithNoLineEndWaitsForMinutes(t *testing.T) {
	r := newRig(t, Settings{})
	r.Write("a", "id\nb,12")
	r.must(os.Chtimes(filepath.Join(r.Dir, "a"), time.Now(), time.Now().Add(-time.Hour)))
	time.Sleep(time.Until(r.scan(0, 1).Waiting[0].Until))
	if !r.commit("id\nb,12").Growing {
		t.Fatal("the file is taken for complete")
	}
	r.marks[0].Done, r.marks[0].Position = false, agent.Position{Offset: 3, Checksum: xxhash.Sum64String("id\n")}
	r.scan(0, 1)
	r.marks[0].Time = time.Now().Add(-pickup.DoubtfulSettle)
	if rest := r.scan(1, 0).Ready[0]; rest.Growing || rest.Size != 4 {
		t.Errorf("it reads %+v", rest)
	}
}

func TestMistakesAreFoundWithoutSigningIn(t *testing.T) {
	server := remotetest.Start(t)
	for want, s := range map[string]Settings{
		"match: ": {Match: "in/*"}, "marker: ": {Marker: "/done"}, "needs move_to": {After: "move", Staged: true}, "has no effect": {MoveTo: "done"},
		"another folder": {After: "move", Staged: true, Dir: "in", MoveTo: "in/"}, "still being uploaded": {After: "delete"},
	} {
		if err := (&collector{Settings: s}).Configure(server.Config()); !strings.Contains(fmt.Sprint(err), want) || server.SignIns.Load() > 0 {
			t.Errorf("expected %q in %v", want, err)
		}
	}
}
