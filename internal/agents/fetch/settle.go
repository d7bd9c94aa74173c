package fetch

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/connect/remote"
)

// maxChanges is how often a run that does not watch waits anew for one file.
const maxChanges = 3

// stampStep is a little more than the second in which servers count a file's time.
const stampStep = 1100 * time.Millisecond

// sighting is since when, by our own clock, a file has been as it is.
type sighting struct {
	stamp   remote.Stamp
	since   time.Time
	changes int
}

// isComplete reports whether a file may be taken, and if not makes it wait.
func (s *scan) isComplete(f remote.File, collectedBefore bool) bool {
	if _, marked := s.files[remote.Path{Dir: f.Dir, Name: f.Name + s.Marker}]; !marked {
		s.wait(f, "its marker "+f.Name+s.Marker, time.Time{})
		return false
	}
	settle := cmp.Or(s.Settle, pickup.DefaultSettle)
	// A marker that is left in place says nothing of a second upload under its name.
	if s.Settle == 0 && (s.Staged || s.Marker != "" && (!collectedBefore || !s.leaves())) {
		settle = 0
	}
	// Once its second has passed, a file that replaces it gets another time.
	if written, dated := modified(f.Stamp); s.leaves() && dated && s.began.Sub(written) <= maxSkew {
		settle = max(settle, stampStep)
	}
	if settle == 0 {
		return true
	}
	seen, known := s.sightings[f.Path]
	if !known || seen.stamp != f.Stamp {
		seen = sighting{f.Stamp, s.listed, seen.changes + 1}
	}
	s.sighted[f.Path] = seen
	settles := seen.since.Add(settle)
	if !s.began.Before(settles) {
		return true
	}
	if seen.changes > maxChanges {
		settles = time.Time{}
	}
	s.wait(f, "it to stop changing", settles)
	return false
}

// maxSkew is more than any server's clock is off, even in the wrong zone.
const maxSkew = 26 * time.Hour

// mayGoOn reports whether a file that has settled may yet end in a part of a record, since no server
// says whether an upload is over. One that is unchanged since its last commit has waited long enough.
func (s *scan) mayGoOn(ctx context.Context, n note, unchanged bool) (bool, error) {
	written, dated := modified(n.Stamp)
	isObject := !dated && n.Version != "" // which appears whole
	if unchanged || isObject || s.knowsComplete() || dated && s.began.Sub(written) > maxSkew {
		return false, nil
	}
	return s.endsInLine(ctx, n)
}

// awaitsLineEnd makes a file wait whose last record was left, and which has not changed since.
func (s *scan) awaitsLineEnd(f remote.File, k *known) bool {
	waits := k.note.Growing && !s.knowsComplete() && s.began.Sub(k.Time) < pickup.DoubtfulSettle
	if waits {
		s.wait(f, fmt.Sprintf("a line end after byte %d, or %s without a change", f.Size, pickup.DoubtfulSettle), time.Time{})
	}
	return waits
}
