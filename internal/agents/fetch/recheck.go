package fetch

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weir/weir/internal/connect/remote"
)

// A sender that sets times itself can replace a file and keep its stamp. So a run's first scan, and
// one in each recheckEvery after it, reads about recheckBytes of the files that were left in place.
const (
	recheckEvery = 10 * time.Minute
	recheckBytes = 16 << 20
	// requestBytes is what the requests for one file count as.
	requestBytes = 256 << 10
)

// recheckShare returns the part of the listed files that the scan is to read again. They are
// drawn by chance, so that short runs reach all of them and need remember nothing.
func (s *scan) recheckShare() float64 {
	if s.began.Sub(s.rechecked) < recheckEvery {
		return 0
	}
	var all int64
	for _, stamp := range s.files {
		all += stamp.Size + requestBytes
	}
	return recheckBytes / float64(max(all, recheckBytes))
}

func (s *scan) isDueForRecheck(listed remote.File) bool {
	switch {
	case listed.Size == 0 || s.server.HasObjects():
		return false
	case listed.Version == "" || listed.Version == "0": // a size alone does not show that it is the same
		return true
	}
	return s.replaced[listed.Path] || rand.Float64() < s.share
}

// isReplaced reports whether a collected file is found to have other content under the same stamp.
func (s *scan) isReplaced(ctx context.Context, listed remote.File, k *known) (bool, error) {
	if !s.isDueForRecheck(listed) {
		return false, nil
	}
	for _, collected := range append([]*known{k}, s.parts[listed.Path]...) {
		if collected == nil || collected.note.Stamp != listed.Stamp || s.latest[collected.note.path()] != collected {
			continue
		}
		f, err := s.identify(ctx, collected.note)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
		if !slices.Contains(f.Starts, collected) {
			s.replaced[listed.Path] = true
			return true, nil
		}
	}
	delete(s.replaced, listed.Path)
	return false, nil
}
