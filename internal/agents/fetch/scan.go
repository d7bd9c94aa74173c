package fetch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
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
}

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
	known  []*known
	latest map[string]*known
}

// Scan implements [agent.Collector].
func (c *collector) Scan(ctx context.Context, marks []agent.Mark) (agent.Scan, error) {
	s := &scan{collector: c, dir: path.Clean(c.Dir), began: time.Now(), sighted: map[string]sighting{}, latest: map[string]*known{}}
	err := s.recall(marks)
	if err == nil {
		s.files, err = c.server.List(ctx, s.dir, s.isWanted)
	}
	if err != nil {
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
	s.reviewGone()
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
		if n.Dir != s.dir || !s.matches(string(n.Name)) {
			continue
		}
		k := &known{mark, n}
		s.known = append(s.known, k)
		if other := s.latest[string(n.Name)]; other == nil || other.note.Generation < n.Generation {
			s.latest[string(n.Name)] = k
		}
	}
	return nil
}

func (c *collector) matches(name string) bool {
	return !strings.HasPrefix(name, ".") && pickup.Matches(c.Match, name)
}

func (c *collector) isMarker(name string) bool {
	return c.Marker != "" && strings.HasSuffix(name, c.Marker)
}

func (s *scan) isWanted(name string) bool {
	wanted := s.matches(strings.TrimSuffix(name, s.Marker))
	if wanted && !remote.IsSafe(name) {
		s.warn("%q in %s is not collected, since its name holds a slash, a backslash or a control character", name, s.server.Location(remote.Path{Dir: s.dir}))
	}
	return wanted
}

// decide offers a file, makes it wait, or passes it over.
func (s *scan) decide(ctx context.Context, f remote.File) error {
	k := s.latest[f.Name]
	unchanged := k != nil && k.note.Stamp == f.Stamp
	if s.leaves() && (f.Size == 0 || unchanged && k.Done) || !s.isComplete(f, k != nil && !unchanged) {
		return nil
	}
	n, err := s.describe(ctx, f)
	if err != nil {
		return err
	}
	if k == nil {
		s.offer(n, agent.Position{})
		return nil
	}
	// A file that was to be taken away may have come again, so only its content can tell.
	continues := unchanged && !k.Done && n.Head == k.note.Head
	if !continues && k.Position.Offset > 0 && !k.Empty {
		if continues, err = s.startsWith(ctx, n, k.Position); err != nil {
			return err
		}
	}
	location := s.server.Location(f.Path)
	if n.Generation = k.note.Generation; continues {
		if k.Done && !s.leaves() && !unchanged {
			s.warn("%s starts with all of an earlier file of that name, which has been collected; only what follows byte %d is read", location, k.Position.Offset)
		}
		s.offer(n, k.Position)
		return nil
	}
	if s.leaves() || !k.Done {
		s.warn("%s is a new file, and is read from its start; the earlier one of that name was collected up to byte %d", location, k.Position.Offset)
	}
	n.Generation++
	s.offer(n, agent.Position{})
	return nil
}

func (s *scan) offer(n note, from agent.Position) {
	source := agent.Source{
		Key: fmt.Sprintf("%s#%d", n.identity(), n.Generation), Name: s.server.Location(n.file().Path), Identity: n.identity(),
		Note: n.bytes(), From: from, Size: n.Size, Compression: n.Compression, Resumable: true,
	}
	if n.Compression == "" {
		source.Size -= from.Offset
	}
	s.Ready = append(s.Ready, source)
}

// reviewGone warns of files that went before they were finished, and gives up the marks
// of those that have long been gone.
func (s *scan) reviewGone() {
	isThere := func(k *known) bool {
		_, listed := s.files[string(k.note.Name)]
		return listed && s.latest[string(k.note.Name)] == k
	}
	// Files that are left in place may only be out of reach, unless others can still be seen.
	inReach := !s.leaves() || slices.ContainsFunc(s.known, isThere)
	for _, k := range s.known {
		switch {
		case isThere(k):
		case inReach && s.began.Sub(k.Time) > s.Remember:
			s.Forget = append(s.Forget, k.Mark)
		case !k.Done && s.latest[string(k.note.Name)] == k:
			s.warn("%s is gone, but was collected only up to byte %d", k.Name, k.Position.Offset)
		}
	}
}

func (s *scan) wait(f remote.File, reason string, until time.Time) {
	s.Waiting = append(s.Waiting, agent.Wait{Name: s.server.Location(f.Path), Reason: reason, Until: until})
}

func (s *scan) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}
