package disk

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/pkg/agent"
)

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
