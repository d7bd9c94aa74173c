package disk

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/pkg/agent"
)

// whyUnfinished returns what a file's end waits for, or no Reason if its writer has finished.
func (s *scan) whyUnfinished(f *file) agent.Wait {
	wait := agent.Wait{Name: f.Path.String()}
	still := s.stillSince(f)
	settles := still.Add(cmp.Or(s.Settle, pickup.DefaultSettle))
	if s.now.Before(settles) && (s.Settle > 0 || !s.knowsComplete()) {
		wait.Reason, wait.Until = "it to stop changing", settles
		return wait
	}
	switch open, known := writers.Open(f.onDisk().Path.String()); {
	case open:
		wait.Reason = fmt.Sprintf("its writer to go on after byte %d, or to close it", f.Size)
	case !known && !s.knowsComplete() && s.now.Sub(still) < pickup.DoubtfulSettle && f.endsInLine():
		wait.Reason = fmt.Sprintf("a line end after byte %d, or %s without a change", f.Size, pickup.DoubtfulSettle)
	}
	return wait
}

// stillSince returns when a file last changed, by our own clock.
func (s *scan) stillSince(f *file) time.Time {
	if seen, wasAhead := s.firstSeen[f.stamp]; wasAhead {
		return seen
	}
	still := time.Unix(0, f.Modified)
	if !still.After(s.now) {
		return still
	}
	if s.firstSeen == nil {
		s.firstSeen = map[stamp]time.Time{}
	}
	s.firstSeen[f.stamp] = s.now
	return s.now
}

func (s *scan) hasMarker(f *file) bool {
	_, err := os.Stat(f.onDisk().Path.String() + s.Marker)
	return err == nil
}
