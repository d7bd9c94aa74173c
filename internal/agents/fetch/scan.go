package fetch

import (
	"cmp"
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

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/connect/remote"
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

// scan is one pass over the folder.
type scan struct {
	*collector
	agent.Scan
	dir string
	// The listing was made between began and listed.
	began, listed time.Time
	// files holds those that match, and their markers.
	files   map[remote.Path]remote.Stamp
	sighted map[remote.Path]sighting
	// known holds the marks in the folder, and latest the last under each path.
	known  pickup.Memory[*known]
	latest map[string]*known
	// parts holds the latest files of each archive that has several.
	parts  map[remote.Path][]*known
	offers []*pickup.Offer
	// share is the part of the collected files that it reads again.
	share float64
}

// Scan implements [agent.Collector].
func (c *collector) Scan(ctx context.Context, marks []agent.Mark) (agent.Scan, error) {
	s := &scan{collector: c, dir: path.Clean(c.Dir), began: time.Now(), sighted: map[remote.Path]sighting{}, latest: map[string]*known{}}
	s.files, s.parts = map[remote.Path]remote.Stamp{}, map[remote.Path][]*known{}
	err := s.recall(marks)
	if err == nil {
		err = s.list(ctx, s.dir, 0)
	}
	// What a cut listing names is collected, but says nothing of the rest.
	isCut := errors.Is(err, remote.ErrCutListing)
	if err != nil && !isCut {
		return agent.Scan{}, err
	}
	s.listed = time.Now()
	s.share = s.recheckShare()
	names := slices.SortedFunc(maps.Keys(s.files), func(a, b remote.Path) int { return cmp.Compare(pathOf(a), pathOf(b)) })
	names = slices.DeleteFunc(names, func(p remote.Path) bool { return s.isMarker(p.Name) })
	for _, name := range names {
		failure := s.decide(ctx, remote.File{Path: name, Stamp: s.files[name]})
		if errors.Is(failure, fs.ErrNotExist) {
			failure = s.confirmGone(ctx, name)
		}
		err = errors.Join(err, failure)
		if errors.Is(failure, agent.ErrOutage) || errors.Is(failure, agent.ErrFatal) {
			return s.Scan, err
		}
	}
	c.sightings = s.sighted
	if s.share > 0 {
		c.rechecked = s.began
	}
	if err = errors.Join(err, pickup.Queue(&s.Scan, s.offers, s.listed)); err == nil {
		s.reviewGone()
	}
	folder := c.server.Location(remote.Path{Dir: s.dir})
	s.Idle = fmt.Sprintf("no file in %s matches %s", folder, c.Match)
	if len(names) > 0 {
		s.Idle = fmt.Sprintf("the files in %s that match %s (%d) have been collected before", folder, c.Match, len(names))
	}
	return s.Scan, err
}

// maxDepth ends a loop of links, which FTP does not tell from folders.
const maxDepth = 16

// list adds the files of a folder at some depth below dir, and of those that are collected from within it.
func (s *scan) list(ctx context.Context, dir string, depth int) error {
	files, cut := s.server.List(ctx, dir, func(name string) bool { return s.isWanted(dir, name) })
	for name, stamp := range files {
		s.files[remote.Path{Dir: dir, Name: name}] = stamp
	}
	if !s.Subfolders || cut != nil && !errors.Is(cut, remote.ErrCutListing) {
		return cut
	}
	folders, err := s.server.Folders(ctx, dir, func(name string) bool {
		_, isFile := files[name]
		return !isFile && !strings.HasPrefix(name, ".") && path.Join(dir, name) != s.MoveTo
	})
	if err == nil && len(folders) > 0 && depth == maxDepth {
		err = fmt.Errorf("%s has folders at more than the limit of %d levels below dir", s.server.Location(remote.Path{Dir: dir}), maxDepth)
	}
	for i := 0; i < len(folders) && err == nil; i++ {
		if err = s.list(ctx, path.Join(dir, folders[i]), depth+1); errors.Is(err, remote.ErrCutListing) {
			cut, err = err, nil
		}
	}
	return cmp.Or(err, cut)
}

// confirmGone speaks up if a file that cannot be found is still listed as it was.
func (s *scan) confirmGone(ctx context.Context, p remote.Path) error {
	now, err := s.server.List(ctx, p.Dir, func(listed string) bool { return listed == p.Name })
	if stamp, listed := now[p.Name]; listed && stamp == s.files[p] {
		s.warn("%q in %s is listed, but the server does not give it out, so it is not collected", p.Name, s.server.Location(remote.Path{Dir: p.Dir}))
		s.wait(remote.File{Path: p}, "the server to give it out", time.Time{})
	}
	return err
}

func (s *scan) recall(marks []agent.Mark) error {
	for _, mark := range marks {
		n, err := pickup.ReadNote[note](mark.Note)
		if err != nil {
			return err
		}
		if n.Dir != s.dir && (!s.Subfolders || pickup.Within(s.Dir, n.Dir) == "") || !s.matches(string(n.Name)) && !s.isRotated(string(n.Name)) {
			continue
		}
		k := &known{Mark: mark, note: n}
		s.known.Add(k)
		if other := s.latest[n.path()]; other == nil || other.note.Generation < n.Generation {
			s.latest[n.path()] = k
		}
	}
	for _, k := range s.latest {
		archive := k.note.file().Path
		if k.note.Part.HasSiblings() {
			s.parts[archive] = append(s.parts[archive], k)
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

func (s *scan) isWanted(dir, name string) bool {
	wanted := s.matches(strings.TrimSuffix(name, s.Marker)) || s.isRotated(name)
	if wanted && !remote.IsSafe(name) {
		s.Unread = append(s.Unread, agent.Unread{
			ID: strconv.Quote(name), Name: strconv.Quote(name),
			Reason: fmt.Sprintf("in %s is not collected, since its name holds a slash, a backslash or a control character; rename it", s.server.Location(remote.Path{Dir: dir})),
		})
	}
	return wanted
}

// reviewGone tells of files that went before they were finished, and gives up the marks
// of those that have long been gone.
func (s *scan) reviewGone() {
	isThere := func(k *known) bool {
		_, listed := s.files[k.note.file().Path]
		return listed && s.latest[k.note.path()] == k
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
