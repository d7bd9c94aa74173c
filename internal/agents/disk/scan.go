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
	offers    []*pickup.Offer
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
	s := &scan{collector: c, now: time.Now()}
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
		if err := s.decide(f); !errors.Is(err, fs.ErrNotExist) {
			unreadable = errors.Join(unreadable, err)
		}
	}
	unreadable = errors.Join(unreadable, pickup.Queue(&s.Scan, s.offers, s.now))
	if unreadable == nil {
		s.reportLostTails()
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
	mayBeKnown := s.leaves() && s.memory.inodes[now.Inode]
	if !f.follower {
		s.matched++
	} else if s.unmatched = append(s.unmatched, name); !mayBeKnown && !pickup.IsRotated(s.Match, name) {
		return nil
	}
	if k := s.memory.byStamp[now]; k != nil {
		f.note, f.continues, k.heldBy = k.note, k, f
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

// forgetOld gives up the marks of files that have long been gone. Files that are left in
// place may only be out of reach, unless others that are known can still be seen.
func (s *scan) forgetOld() {
	if s.leaves() && !slices.ContainsFunc(s.memory.All, func(k *known) bool { return k.heldBy != nil && k.isIn(s.Dir) }) {
		return
	}
	for _, k := range s.memory.All {
		if k.heldBy == nil && !s.hasLostTail(k) && k.isIn(s.Dir) && s.now.Sub(k.Time) > s.Remember {
			s.Forget = append(s.Forget, k.Mark)
		}
	}
}

func (k *known) isIn(dir agent.Path) bool { return filepath.Dir(k.Path.String()) == string(dir) }
