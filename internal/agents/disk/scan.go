package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/pkg/agent"
)

// scan is one pass over the folder.
type scan struct {
	*collector
	agent.Scan
	memory *memory
	now    time.Time

	files   []*file // that may have something to do
	matched int
	// unmatched holds the names of the other files.
	unmatched  []string
	hasFolders bool
	offers     []*pickup.Offer
	seen       sightings
}

// Scan implements [agent.Collector].
func (c *collector) Scan(_ context.Context, marks []agent.Mark) (agent.Scan, error) {
	s := &scan{collector: c, now: time.Now()}
	if c.lookout != nil {
		c.lookout.forget()
	}
	entries, err := s.list(string(c.Dir))
	if errors.Is(err, syscall.ENOTDIR) {
		err = fmt.Errorf("%w; name the folder as dir, and choose its files with match", err)
	}
	if err != nil {
		return agent.Scan{}, err
	}
	if s.memory, err = remember(marks); err != nil {
		return agent.Scan{}, err
	}
	unreadable := s.addAll(string(c.Dir), entries)
	pair(s.files)
	for _, f := range s.files {
		if err := s.decide(f); !errors.Is(err, fs.ErrNotExist) {
			unreadable = errors.Join(unreadable, err)
		}
	}
	unreadable = errors.Join(unreadable, pickup.Queue(&s.Scan, s.offers, s.now))
	if unreadable == nil {
		s.reportLostTails()
		s.forgetOld()
	}
	s.Idle = fmt.Sprintf("the files in %s that match %s (%d) have been collected before", c.Dir, c.Match, s.matched)
	if slices.ContainsFunc(s.files, func(f *file) bool { return f.Size == 0 }) {
		s.Idle += ", or are empty"
	}
	if s.matched == 0 {
		s.Idle = fmt.Sprintf("no file in %s matches %s (other files: %d)", c.Dir, c.Match, len(s.unmatched))
	}
	if s.matched == 0 && len(s.unmatched) > 0 {
		s.Idle += fmt.Sprintf("; for one such as %s, change match", s.unmatched[0])
	}
	if s.matched == 0 && s.hasFolders && !c.Subfolders {
		s.Idle += "; for those in its folders, set subfolders: true"
	}
	if c.lookout != nil && unreadable == nil {
		c.lookout.follow(s)
	}
	return s.Scan, unreadable
}

// list returns the entries of a folder. It takes the folder's stamp first, so any later change shows in that.
func (s *scan) list(dir string) ([]fs.DirEntry, error) {
	if s.lookout != nil {
		s.lookout.notifier.add(dir)
		s.seen.folders = append(s.seen.folders, sighting{dir, folderVersion(dir)})
		s.seen.isBlind = s.seen.isBlind || hasTimelessFolders(dir)
	}
	return os.ReadDir(dir)
}

// addAll takes the entries of a folder, and returns what keeps any from being read.
func (s *scan) addAll(dir string, entries []fs.DirEntry) (unreadable error) {
	for _, entry := range entries {
		var err error
		switch path := filepath.Join(dir, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."):
		case !entry.IsDir():
			err = s.add(path)
		case path == string(s.MoveTo) || slices.Contains(s.workflow.Folders(), path):
		case s.Subfolders:
			within, failure := s.list(path)
			err = failure
			if !errors.Is(err, fs.ErrNotExist) {
				err = errors.Join(err, s.addAll(path, within))
			}
		default:
			s.hasFolders = true
		}
		if !errors.Is(err, fs.ErrNotExist) {
			unreadable = errors.Join(unreadable, err)
		}
	}
	return unreadable
}

// add adds what a file holds to those that may have something to do.
func (s *scan) add(path string) error {
	name := filepath.Base(path)
	if s.Marker != "" && strings.HasSuffix(name, s.Marker) {
		return nil
	}
	f := file{name: name, follower: !pickup.Matches(s.Match, name)}
	now, err := stampOf(path)
	isOfInterest := !f.follower || s.leaves() && s.memory.inodes[now.Inode] || pickup.IsRotated(s.Match, name)
	if isOfInterest && s.lookout != nil {
		s.seen.files = append(s.seen.files, sighting{path, now.version()})
	}
	if err != nil && !f.follower {
		return err
	}
	if !now.regular {
		return nil
	}
	if f.follower {
		s.unmatched = append(s.unmatched, name)
	} else {
		s.matched++
	}
	if !isOfInterest {
		return nil
	}
	files := s.memory.recognise(now, f)
	if files == nil {
		if files, err = s.memory.identify(path, f, s.goal); err != nil && f.follower {
			return nil
		} else if err != nil {
			return err
		}
	}
	chooseDisposer(files)
	for _, f := range files {
		if !f.isDone() || !s.leaves() {
			s.files = append(s.files, f)
		}
	}
	return nil
}

// forgetOld gives up the marks of files that have long been gone. Files that are left in
// place may only be out of reach, unless others that are known can still be seen.
func (s *scan) forgetOld() {
	if s.leaves() && !slices.ContainsFunc(s.memory.All, func(k *known) bool { return k.continuedBy != nil && s.covers(k) }) {
		return
	}
	for _, k := range s.memory.All {
		if k.continuedBy == nil && !s.hasLostTail(k) && s.covers(k) && s.now.Sub(k.Time) > s.Remember {
			s.Forget = append(s.Forget, k.Mark)
		}
	}
}

// covers reports whether a known file was in a folder that is collected from.
func (c *collector) covers(k *known) bool { return c.coversPath(k.onDisk().Path.String()) }

func (c *collector) coversPath(path string) bool {
	within, err := filepath.Rel(string(c.Dir), filepath.Dir(path))
	return err == nil && (within == "." || c.Subfolders && filepath.IsLocal(within))
}
