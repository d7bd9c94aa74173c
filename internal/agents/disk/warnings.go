package disk

import (
	"fmt"
	"slices"
	"time"
)

// warnFor is how long each scan repeats a warning that no commit can end.
const warnFor = 7 * 24 * time.Hour

func (s *scan) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func (s *scan) isRecent(n note) bool { return s.now.Sub(time.Unix(0, n.Modified)) < warnFor }

// warnIfReplaced speaks up when a new file has the name of one that is nowhere to be found.
func (s *scan) warnIfReplaced(f *file) {
	if !s.leaves() || !s.memory.keys[string(f.Path)] {
		return
	}
	var last *known
	for _, k := range s.memory.all {
		if k.Path == f.Path && !k.taken && (last == nil || k.Changed > last.Changed) {
			last = k
		}
	}
	newer := func(k *known) bool { return k.taken && k.Changed > last.Changed && k.Path == f.Path }
	if last != nil && !slices.ContainsFunc(s.memory.all, newer) {
		s.warn("%s is a new file, and the earlier one of that name is gone; if that one grew past byte %d, the rest was not collected",
			f.Path, last.Position.Offset)
	}
}

// warnIfMissed speaks up when a file was rotated away before any of it had committed.
// One that is older than all that has been collected is an archive, and passed over.
func (s *scan) warnIfMissed(f *file) {
	older := func(k *known) bool { return k.Modified <= f.Modified && k.isIn(s.Dir) }
	if !s.isRotated(f.name) || f.Size == 0 || f.repeats != nil || !s.isRecent(f.note) {
		return
	}
	if len(s.memory.all) == 0 || slices.ContainsFunc(s.memory.all, older) {
		s.warn("%s was rotated away before it was collected; give it a name that matches %s", f.Path, s.Match)
	}
}

// warnOfLostTails speaks up when a file has gone while part of it was still waiting.
func (s *scan) warnOfLostTails() {
	for _, k := range s.memory.all {
		if !k.Done && !k.taken && s.isRecent(k.note) && k.isIn(s.Dir) {
			s.warn("%s is gone, but was collected only up to byte %d", k.Path, k.Position.Offset)
		}
	}
}
