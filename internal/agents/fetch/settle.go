package fetch

import (
	"cmp"
	"time"

	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/pickup"
)

// maxChanges is how often a run that does not watch waits anew for one file.
const maxChanges = 3

// sighting is since when, by our own clock, a file has been as it is.
type sighting struct {
	stamp   remote.Stamp
	since   time.Time
	changes int
}

// isComplete reports whether a file may be taken, and if not makes it wait.
func (s *scan) isComplete(f remote.File, collectedBefore bool) bool {
	if _, marked := s.files[f.Name+s.Marker]; !marked {
		s.wait(f, "its marker "+f.Name+s.Marker, time.Time{})
		return false
	}
	// A marker that is left in place says nothing of a second upload under its name.
	if s.Settle == 0 && (s.Staged || s.Marker != "" && (!collectedBefore || !s.leaves())) {
		return true
	}
	seen, known := s.sightings[f.Name]
	if !known || seen.stamp != f.Stamp {
		seen = sighting{f.Stamp, s.listed, seen.changes + 1}
	}
	s.sighted[f.Name] = seen
	settles := seen.since.Add(cmp.Or(s.Settle, pickup.DefaultSettle))
	if !s.began.Before(settles) {
		return true
	}
	if seen.changes > maxChanges {
		settles = time.Time{}
	}
	s.wait(f, "it to stop changing", settles)
	return false
}
