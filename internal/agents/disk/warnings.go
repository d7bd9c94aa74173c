package disk

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/agents/internal/pickup"
)

func (s *scan) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// warnIfReplaced speaks up when a new file has the name of one that is nowhere to be found.
func (s *scan) warnIfReplaced(f *file) {
	if !s.leaves() || !s.memory.keys[string(f.Path)] {
		return
	}
	var last *known
	for _, k := range s.memory.All {
		if k.Path == f.Path && k.continuedBy == nil && (last == nil || k.Changed > last.Changed) {
			last = k
		}
	}
	newer := func(k *known) bool { return k.continuedBy != nil && k.Changed > last.Changed && k.Path == f.Path }
	if last != nil && !slices.ContainsFunc(s.memory.All, newer) {
		s.warn("%s is a new file, and the earlier one of that name is gone; if that one grew past byte %d, the rest was not collected",
			f.Path, last.Position.Offset)
	}
}

// follows reports whether a file whose name does not match is collected all the same: one that
// is known, or that was written and rotated away since a known one was. It tells of other rotated files.
func (s *scan) follows(f *file) bool {
	if f.continues != nil && s.leaves() {
		return true
	}
	if !pickup.IsRotated(s.Match, f.name) || f.Size == 0 || f.Repeats != nil {
		return false
	}
	began, later := s.now, false
	for _, k := range s.memory.All {
		if s.covers(k) {
			began = slices.MinFunc([]time.Time{began, k.Time}, time.Time.Compare)
			later = later || k.Modified <= f.Modified
		}
	}
	if later && s.leaves() && s.Marker == "" {
		return true
	}
	if !pickup.IsArchive(time.Unix(0, f.Modified), began) {
		s.Unread = append(s.Unread, pickup.Missed(f.Path.String(), f.Fingerprint, s.Match))
	}
	return false
}

func (s *scan) hasLostTail(k *known) bool {
	continued := func(f *file) bool { return !f.follower && slices.Contains(f.Starts, k) }
	return !k.Done && k.continuedBy == nil && s.covers(k) && !slices.ContainsFunc(s.files, continued) && !s.memory.IsFinishedElsewhere(k, k.Size)
}

func (s *scan) reportLostTails() {
	for _, k := range s.memory.All {
		if s.hasLostTail(k) {
			s.Unread = append(s.Unread, pickup.LostTail(k.Mark))
		}
	}
}
