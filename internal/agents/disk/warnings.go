package disk

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/pkg/agent"
)

// warnFor is how long each scan repeats a warning that no commit can end.
const warnFor = 7 * 24 * time.Hour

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

func compileSequence(pattern string) (*regexp.Regexp, error) {
	if pattern == "" {
		return nil, nil
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil || compiled.NumSubexp() != 1 {
		return nil, agent.Mistakef("sequence", `sequence is a regular expression with the number in its one group, such as '^CDR_(\d+)'`)
	}
	return compiled, nil
}

// warnOfGaps speaks up when a recent file's number does not follow on that of any before
// it. Each text before the number, such as a switch's name, is a series of its own.
func (s *scan) warnOfGaps() {
	if s.sequence == nil {
		return
	}
	series := map[string]map[uint64]note{}
	add := func(n note) {
		name := filepath.Base(n.onDisk().Path.String())
		if at := s.sequence.FindStringSubmatchIndex(name); at != nil && at[2] >= 0 {
			if number, err := strconv.ParseUint(name[at[2]:at[3]], 10, 64); err == nil {
				stem := name[at[0]:at[2]]
				if series[stem] == nil {
					series[stem] = map[uint64]note{}
				}
				series[stem][number] = note{stamp: n.onDisk()}
			}
		}
	}
	for _, k := range s.memory.All {
		add(k.note)
	}
	for _, f := range s.files {
		add(f.note)
	}
	for _, stem := range slices.Sorted(maps.Keys(series)) {
		numbers := slices.Sorted(maps.Keys(series[stem]))
		for i := 1; i < len(numbers); i++ {
			before, after := series[stem][numbers[i-1]], series[stem][numbers[i]]
			// Where the lower number is much the newer, the series has wrapped around.
			wrapped := time.Duration(before.Modified-after.Modified) > time.Minute && numbers[i] > 2*numbers[i-1]+9
			if missing := numbers[i] - numbers[i-1] - 1; missing > 0 && !wrapped && s.now.Sub(time.Unix(0, after.Changed)) < warnFor {
				s.warn("a gap in the sequence: %d missing between %s and %s", missing, filepath.Base(before.Path.String()), filepath.Base(after.Path.String()))
			}
		}
	}
}
