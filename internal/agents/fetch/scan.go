package fetch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/pickup"
	"github.com/weir/weir/pkg/agent"
)

// known is a file that has committed, up to its mark.
type known struct {
	agent.Mark
	note note
	// continued means that a file in this scan starts with it.
	continued bool
}

func (k *known) Committed() *agent.Mark    { return &k.Mark }
func (k *known) Print() pickup.Fingerprint { return k.note.Fingerprint }

// scan is one look at the folder.
type scan struct {
	*collector
	agent.Scan
	dir string
	// The listing was made between began and listed.
	began, listed time.Time
	// files holds those that match, and their markers.
	files   map[string]remote.Stamp
	sighted map[string]sighting
	// known holds the marks in the folder, and latest the last under each name.
	known  pickup.Memory[*known]
	latest map[string]*known
	offers []*pickup.Offer
}

// Scan implements [agent.Collector].
func (c *collector) Scan(ctx context.Context, marks []agent.Mark) (agent.Scan, error) {
	s := &scan{collector: c, dir: path.Clean(c.Dir), began: time.Now(), sighted: map[string]sighting{}, latest: map[string]*known{}}
	err := s.recall(marks)
	if err == nil {
		s.files, err = c.server.List(ctx, s.dir, s.isWanted)
	}
	// What a cut listing names is collected, but says nothing of the rest.
	isCut := errors.Is(err, remote.ErrCutListing)
	if err != nil && !isCut {
		return agent.Scan{}, err
	}
	s.listed = time.Now()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.files)), s.isMarker)
	for _, name := range names {
		failure := s.decide(ctx, remote.File{Path: remote.Path{Dir: s.dir, Name: name}, Stamp: s.files[name]})
		if errors.Is(failure, fs.ErrNotExist) {
			failure = s.confirmGone(ctx, name)
		}
		if err = errors.Join(err, failure); errors.Is(failure, agent.ErrOutage) || errors.Is(failure, agent.ErrFatal) {
			return s.Scan, err
		}
	}
	c.sightings = s.sighted
	if err = errors.Join(err, pickup.Queue(&s.Scan, s.offers, s.listed)); err == nil {
		s.reviewGone()
	}
	folder := c.server.Location(remote.Path{Dir: s.dir})
	if s.Idle = fmt.Sprintf("no file in %s matches %s", folder, c.Match); len(names) > 0 {
		s.Idle = fmt.Sprintf("the files in %s that match %s (%d) have been collected before", folder, c.Match, len(names))
	}
	return s.Scan, err
}

// confirmGone speaks up if a file that cannot be found is still listed as it was.
func (s *scan) confirmGone(ctx context.Context, name string) error {
	now, err := s.server.List(ctx, s.dir, func(listed string) bool { return listed == name })
	if stamp, listed := now[name]; listed && stamp == s.files[name] {
		s.warn("%q in %s is listed, but the server does not give it out, so it is not collected", name, s.server.Location(remote.Path{Dir: s.dir}))
		s.wait(remote.File{Path: remote.Path{Dir: s.dir, Name: name}}, "the server to give it out", time.Time{})
	}
	return err
}

func (s *scan) recall(marks []agent.Mark) error {
	for _, mark := range marks {
		n, err := readNote(mark.Note)
		if err != nil {
			return err
		}
		if n.Dir != s.dir || !s.matches(string(n.Name)) && !s.isRotated(string(n.Name)) {
			continue
		}
		k := &known{Mark: mark, note: n}
		s.known.Add(k)
		if other := s.latest[string(n.Name)]; other == nil || other.note.Generation < n.Generation {
			s.latest[string(n.Name)] = k
		}
	}
	return nil
}

func (c *collector) matches(name string) bool {
	return !strings.HasPrefix(name, ".") && pickup.Matches(c.Match, name)
}

// isRotated reports whether a name does not match, but did before its file was rotated away.
func (c *collector) isRotated(name string) bool {
	return !strings.HasPrefix(name, ".") && !c.matches(name) && pickup.IsRotated(c.Match, name)
}

func (c *collector) isMarker(name string) bool {
	return c.Marker != "" && strings.HasSuffix(name, c.Marker)
}

func (s *scan) isWanted(name string) bool {
	wanted := s.matches(strings.TrimSuffix(name, s.Marker)) || s.isRotated(name)
	if wanted && !remote.IsSafe(name) {
		s.Unread = append(s.Unread, agent.Unread{
			ID: strconv.Quote(name), Name: strconv.Quote(name),
			Reason: fmt.Sprintf("in %s is not collected, since its name holds a slash, a backslash or a control character; rename it", s.server.Location(remote.Path{Dir: s.dir})),
		})
	}
	return wanted
}

// reviewGone tells of files that went before they were finished, and gives up the marks
// of those that have long been gone.
func (s *scan) reviewGone() {
	isThere := func(k *known) bool {
		_, listed := s.files[string(k.note.Name)]
		return listed && s.latest[string(k.note.Name)] == k
	}
	// Files that are left in place may only be out of reach, unless others can still be seen.
	inReach := !s.leaves() || slices.ContainsFunc(s.known.All, isThere)
	for _, k := range s.known.All {
		switch {
		case isThere(k):
		case !k.Done && !k.continued && !s.known.IsFinishedElsewhere(k, k.note.Size):
			s.Unread = append(s.Unread, pickup.LostTail(k.Mark))
		case inReach && s.began.Sub(k.Time) > s.Remember:
			s.Forget = append(s.Forget, k.Mark)
		}
	}
}

func (s *scan) wait(f remote.File, reason string, until time.Time) {
	s.Waiting = append(s.Waiting, agent.Wait{Name: s.server.Location(f.Path), Reason: reason, Until: until})
}

func (s *scan) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}
