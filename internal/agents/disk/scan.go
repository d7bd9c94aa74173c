package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/weir/weir/internal/pickup"
	"github.com/weir/weir/pkg/agent"
)

// scan is one look at the folder.
type scan struct {
	*collector
	agent.Scan
	memory *memory
	now    time.Time

	files   []*file // that may have something to do
	matched int
	// unmatched holds the names of the other files.
	unmatched []string
	// twins holds the files in Ready that are new, by what a copy of one would share.
	twins map[[2]uint64]string
}

// Scan implements [agent.Collector].
func (c *collector) Scan(_ context.Context, marks []agent.Mark) (agent.Scan, error) {
	entries, err := os.ReadDir(string(c.Dir))
	if errors.Is(err, syscall.ENOTDIR) {
		err = fmt.Errorf("%w; name the folder as dir, and choose its files with match", err)
	}
	if err != nil {
		return agent.Scan{}, err
	}
	s := &scan{collector: c, now: time.Now(), twins: map[[2]uint64]string{}}
	if s.memory, err = remember(marks); err != nil {
		return agent.Scan{}, err
	}
	var unreadable error
	for _, entry := range entries {
		if err := s.look(entry.Name()); !errors.Is(err, fs.ErrNotExist) {
			unreadable = errors.Join(unreadable, err)
		}
	}
	pair(s.files)
	for _, f := range s.files {
		s.decide(f)
	}
	if unreadable == nil {
		s.warnOfLostTails()
		s.warnOfGaps()
		s.forgetOld()
	}
	s.Idle = fmt.Sprintf("the files in %s that match %s (%d) have been collected before", c.Dir, c.Match, s.matched)
	if s.matched == 0 {
		s.Idle = fmt.Sprintf("no file in %s matches %s (other files: %d)", c.Dir, c.Match, len(s.unmatched))
	}
	if s.matched == 0 && len(s.unmatched) > 0 {
		s.Idle += fmt.Sprintf("; for one such as %s, change match", s.unmatched[0])
	}
	return s.Scan, unreadable
}

// rotated matches the endings that logrotate gives: Master.csv.1, Master.csv-20260326.gz.
var rotated = regexp.MustCompile(`[.-]\d[\d-]*(\.gz|\.zst)?$`)

func (c *collector) isRotated(name string) bool {
	return rotated.MatchString(name) && pickup.Matches(c.Match, rotated.ReplaceAllString(name, ""))
}

// look adds a file to those that may have something to do.
func (s *scan) look(name string) error {
	if strings.HasPrefix(name, ".") || s.Marker != "" && strings.HasSuffix(name, s.Marker) {
		return nil
	}
	path := filepath.Join(string(s.Dir), name)
	f := &file{name: name, follower: !pickup.Matches(s.Match, name)}
	now, err := stampOf(path)
	if err != nil && !f.follower {
		return err
	}
	if !now.regular {
		return nil
	}
	if !f.follower {
		s.matched++
	} else if s.unmatched = append(s.unmatched, name); !s.leaves() || !s.memory.inodes[now.Inode] && !s.isRotated(name) {
		return nil
	}
	if k := s.memory.byStamp[now]; k != nil {
		f.note, f.continues, k.taken = k.note, k, true
		if k.Done && s.leaves() {
			return nil
		}
	} else if err := s.memory.identify(f, path); err != nil {
		if f.follower {
			return nil
		}
		return err
	}
	s.files = append(s.files, f)
	return nil
}

// decide offers a file, makes it wait, or passes it over.
func (s *scan) decide(f *file) {
	k := f.continues
	if f.follower && k == nil {
		s.warnIfMissed(f)
		return
	}
	settles := s.settlesAt(f)
	f.Growing = s.now.Before(settles)
	unchanged := k != nil && k.stamp == f.stamp
	switch {
	case f.Size == 0 && s.leaves():
		return
	case s.Marker != "" && !f.follower && !s.hasMarker(f):
		s.wait(f, "its marker "+f.name+s.Marker, time.Time{})
		return
	case f.Growing && (f.Compression != "" || !s.leaves() || unchanged && k.Growing):
		s.wait(f, "it to stop changing", settles)
		return
	case unchanged && k.Done, k != nil && k.Done && s.isSameDamage(f, k):
		if !s.leaves() {
			s.offer(f, k.Key, k.Position)
		}
		return
	}
	// A file that was taken away cannot come back by rotation, only by another delivery.
	takenAway := k != nil && k.Done && !s.leaves()
	switch {
	case f.repeats != nil && !unchanged && (k == nil || takenAway):
		s.offerCopy(f)
	case k == nil && len(f.starts) > 0 && f.starts[0].Position.Offset > 0 && !f.starts[0].Empty:
		s.offerLongerCopy(f, f.starts[0], s.newKey(f))
	case k == nil && s.holdsPart(f, settles):
	case k == nil:
		s.offerNew(f)
	case takenAway && k.Position.Offset > 0 && (f.Path != k.Path || f.Inode != k.Inode):
		s.offerLongerCopy(f, k, k.Key)
	default:
		s.offer(f, k.Key, k.Position)
	}
}

// isSameDamage reports whether f is a compressed file that went to ECS, merely touched since.
func (s *scan) isSameDamage(f *file, k *known) bool {
	return f.Compression != "" && f.repeats == nil && f.Inode == k.Inode && f.Size == k.Size && f.Modified == k.Modified && f.Start == k.Start
}

func (s *scan) hasMarker(f *file) bool {
	_, err := os.Stat(f.Path.String() + s.Marker)
	return err == nil
}

// settlesAt returns when a file counts as complete if it does not change.
func (s *scan) settlesAt(f *file) time.Time {
	if s.Settle == 0 && (s.Marker != "" || s.Staged) {
		return time.Time{}
	}
	still := time.Unix(0, f.Modified)
	if seen, wasAhead := s.firstSeen[f.stamp]; wasAhead {
		still = seen
	} else if still.After(s.now) { // the writer's clock is ahead
		if s.firstSeen == nil {
			s.firstSeen = map[stamp]time.Time{}
		}
		still, s.firstSeen[f.stamp] = s.now, s.now
	}
	return still.Add(cmp.Or(s.Settle, pickup.DefaultSettle))
}

func (s *scan) wait(f *file, reason string, until time.Time) {
	s.Waiting = append(s.Waiting, agent.Wait{Name: f.Path.String(), Reason: reason, Until: until})
}

func (s *scan) offerNew(f *file) {
	// Only once the first has committed can a second be known for a copy.
	likeness := [2]uint64{uint64(f.Size), f.Start}
	if twin := s.twins[likeness]; twin != "" && s.Copies == "skip" && f.Size > 0 {
		s.wait(f, twin+", which it may repeat", s.now)
		return
	}
	s.twins[likeness] = f.name
	s.warnIfReplaced(f)
	s.offer(f, s.newKey(f), agent.Position{})
}

func (s *scan) offerCopy(f *file) {
	from, outcome := f.repeats.Position, "its records are not read again"
	if s.Copies == "read" {
		from, outcome = agent.Position{}, "its records are read again"
	}
	s.warn("%s is a copy of %s, which has been collected; %s", f.Path, f.repeats.Path, outcome)
	s.offer(f, s.newKey(f), from)
}

// offerLongerCopy offers another delivery of k, which has more after k's end.
func (s *scan) offerLongerCopy(f *file, k *known, key string) {
	if s.Copies == "read" {
		s.offerNew(f)
		return
	}
	s.warn("%s starts with all of %s, which has been collected; only what follows byte %d is read", f.Path, k.Path, k.Position.Offset)
	s.offer(f, key, k.Position)
}

// holdsPart keeps back a file that may be the start of another delivery of one that has
// committed, as an upload is that overwrites it. Only the heads can tell, and those of a
// small file may be no more than a header.
func (s *scan) holdsPart(f *file, settles time.Time) bool {
	k := s.memory.startedBy(f)
	switch {
	case k == nil || s.Copies == "read":
		return false
	case f.Growing:
		s.wait(f, "it to stop changing, since it starts as "+k.Path.String()+" did", settles)
	case len(f.Heads) == len(headSizes):
		s.warn("%s is shorter than %s, which has been collected, but has the same first 16 KiB; it is not read. "+
			"If it is no repeat, set copies: read and use a dedupe agent", f.Path, k.Path)
		s.wait(f, "the rest of it, since it starts as "+k.Path.String()+" did", time.Time{})
	default:
		if k.Path == f.Path && headSizes[len(f.Heads)-1] >= 256 {
			s.warn("%s is shorter than it was, but starts alike; it is read as new, so its records may be repeats", f.Path)
		}
		return false
	}
	return true
}

// newKey gives the same key on every retry, since only a commit uses one up.
func (s *scan) newKey(f *file) string {
	key := string(f.Path)
	for n := 2; s.memory.keys[key]; n++ {
		key = fmt.Sprintf("%s#%d", string(f.Path), n)
	}
	return key
}

func (s *scan) offer(f *file, key string, from agent.Position) {
	source := agent.Source{
		Key: key, Name: f.Path.String(), Identity: strconv.FormatUint(f.Inode, 10), Note: f.bytes(), From: from,
		Size: f.Size, Compression: f.Compression, Growing: f.Growing, Resumable: true,
	}
	if f.Compression == "" {
		source.Size -= from.Offset
	}
	s.Ready = append(s.Ready, source)
}

// forgetOld gives up the marks of files that have long been gone. Files that are left in
// place may only be out of reach, unless others that are known can still be seen.
func (s *scan) forgetOld() {
	if s.leaves() && !slices.ContainsFunc(s.memory.all, func(k *known) bool { return k.taken && k.isIn(s.Dir) }) {
		return
	}
	for _, k := range s.memory.all {
		if !k.taken && k.isIn(s.Dir) && s.now.Sub(k.Time) > s.Remember {
			s.Forget = append(s.Forget, k.Mark)
		}
	}
}

func (k *known) isIn(dir agent.Path) bool { return filepath.Dir(k.Path.String()) == string(dir) }
