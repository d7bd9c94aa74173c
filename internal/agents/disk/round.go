package disk

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Each check takes the recentStamps that have changed last, and the next stampsPerTurn of the others.
	recentStamps  = 100
	stampsPerTurn = 1000
)

// version is a stamp without its path. It is zero for what cannot be reached.
type version struct {
	inode                   uint64
	size, modified, changed int64
}

func (s stamp) version() version { return version{s.Inode, s.Size, s.Modified, s.Changed} }

func fileVersion(path string) version {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return version{}
	}
	return versionOf(&stat)
}

// folderVersion opens the folder, since NFS otherwise answers from its cache for up to a minute.
func folderVersion(path string) version {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return version{}
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return version{}
	}
	return versionOf(&stat)
}

func versionOf(stat *unix.Stat_t) version {
	return version{stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

// sighting is a file or a folder as a scan has seen it.
type sighting struct {
	path string
	version
}

// round compares sightings with what is there now, some at a time.
type round struct {
	// all is in the order of the paths.
	all, recent []sighting
	read        func(path string) version
	// The present round began at began, and has come to next. Up to checked, none has changed.
	next           int
	began, checked time.Time
}

func (r *round) begin(all []sighting, read func(string) version, scanned time.Time) {
	slices.SortFunc(all, func(a, b sighting) int { return cmp.Compare(b.changed, a.changed) })
	*r = round{all: all, read: read, checked: scanned}
	if len(all) > stampsPerTurn {
		r.recent = slices.Clone(all[:recentStamps])
	}
	slices.SortFunc(all, func(a, b sighting) int { return strings.Compare(a.path, b.path) })
}

func (r *round) differs(s sighting) bool { return r.read(s.path) != s.version }

func (r *round) differsAt(path string) bool {
	i, isSeen := slices.BinarySearchFunc(r.all, path, func(s sighting, path string) int { return strings.Compare(s.path, path) })
	return isSeen && r.differs(r.all[i])
}

// turn reports whether one of those differs whose turn it is.
func (r *round) turn(now time.Time) bool {
	if r.next == 0 {
		r.began = now
	}
	end := min(r.next+stampsPerTurn, len(r.all))
	if slices.ContainsFunc(r.recent, r.differs) || slices.ContainsFunc(r.all[r.next:end], r.differs) {
		return true
	}
	r.next = end
	if end == len(r.all) {
		r.next = 0
		r.checked = r.began
	}
	return false
}
