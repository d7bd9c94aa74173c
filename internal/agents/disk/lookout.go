package disk

import (
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/infra/writers"
)

const (
	// A scan of up to cheapScan files and marks costs too little to be spared.
	cheapScan = 500
	// restPerFile spaces the scans of a folder in which nothing seems to change, so that they take a fixed share of a core.
	restPerFile = 5 * time.Millisecond
	// coarsestTick is that of any file system's clock. Until it has passed, a folder can change and keep its stamp.
	coarsestTick = 2 * time.Second
)

// lookout tells that a scan would find what the last one did, at a cost that does not grow with the folder.
// Notifications only say where to check first, so nothing is lost without them.
type lookout struct {
	notifier       *notifier
	folders, files round
	// writing holds the files whose ends wait for their writers.
	writing []string
	// scanned is when the last scan began, and expires when the next is due in any case.
	scanned, expires time.Time
	// folderStamps have been as they are since foldersSince.
	folderStamps map[string]version
	foldersSince time.Time
}

// sightings is all that the result of a scan rests on, beside its marks.
type sightings struct {
	folders, files []sighting
	writing        []string
	// expires is when the first wait ends that time alone ends, or zero.
	expires time.Time
	// isBlind means that the stamp of some folder may not show a new file.
	isBlind bool
}

func (s *sightings) expireAt(at time.Time) {
	if s.expires.IsZero() || at.Before(s.expires) {
		s.expires = at
	}
}

// Monitor implements the collector service's Monitor.
func (c *collector) Monitor() (stop func()) {
	c.lookout = &lookout{notifier: newNotifier()}
	return c.lookout.notifier.close
}

// UnchangedUntil implements the collector service's Monitor.
func (c *collector) UnchangedUntil(now time.Time) time.Time {
	l := c.lookout
	if !now.Before(l.expires) || l.hasChanged(now) {
		l.expires = time.Time{}
		return time.Time{}
	}
	if l.scanned.Sub(l.foldersSince) < coarsestTick {
		return l.scanned
	}
	return slices.MinFunc([]time.Time{l.folders.checked, l.files.checked}, time.Time.Compare)
}

// forget comes before a scan, which sees all that has been heard of.
func (l *lookout) forget() {
	l.expires = time.Time{}
	l.folders = round{}
	l.files = round{}
	l.notifier.drain()
}

// follow takes up what a scan has seen, unless that has left something to do or was cheap.
func (l *lookout) follow(s *scan) {
	size := len(s.seen.files) + len(s.seen.folders) + len(s.unmatched) + len(s.memory.All)
	if len(s.Ready) > 0 || len(s.Forget) > 0 || s.seen.isBlind || size <= cheapScan {
		return
	}
	s.seen.expireAt(s.now.Add(time.Duration(size) * restPerFile))
	for _, wait := range s.Waiting {
		if !wait.Until.IsZero() {
			s.seen.expireAt(wait.Until)
		}
	}

	stamps := make(map[string]version, len(s.seen.folders))
	for _, folder := range s.seen.folders {
		stamps[folder.path] = folder.version
	}
	if !maps.Equal(stamps, l.folderStamps) {
		l.folderStamps = stamps
		l.foldersSince = time.Now()
	}
	if sure := l.foldersSince.Add(coarsestTick); s.now.Before(sure) {
		s.seen.expireAt(sure)
	}

	l.scanned = s.now
	l.expires = s.seen.expires
	l.writing = s.seen.writing
	l.folders.begin(s.seen.folders, folderVersion, s.now)
	l.files.begin(s.seen.files, fileVersion, s.now)
}

func (l *lookout) hasChanged(now time.Time) bool {
	paths, isComplete := l.notifier.drain()
	return !isComplete ||
		slices.ContainsFunc(paths, l.folders.differsAt) || slices.ContainsFunc(paths, l.files.differsAt) ||
		slices.ContainsFunc(l.writing, isClosed) ||
		l.folders.turn(now) || l.files.turn(now)
}

func isClosed(path string) bool {
	open, _ := writers.Open(path)
	return !open
}
