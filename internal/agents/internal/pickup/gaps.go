package pickup

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/sequence/watch"
	"github.com/weir/weir/pkg/agent"
)

// GapSettings says how to tell that a file is missing.
type GapSettings struct {
	Sequence string        `yaml:"sequence" doc:"A regular expression whose group is the number in a file's name. A gap keeps the audit open."`
	Wrap     int           `yaml:"wrap" doc:"The highest number of sequence, after which comes 0 or 1. Numbers with leading zeros need none."`
	Expect   []Expectation `yaml:"expect" doc:"The times by which a file must have come. One that has not keeps the audit open."`
}

// LooksForGaps reports whether even an empty file must commit, to show that it is not missing.
func (s GapSettings) LooksForGaps() bool { return s.Sequence != "" || s.Expect != nil }

// Gaps implements [watch.Agent] for a collector of files.
type Gaps struct {
	numbering  watch.Numbering
	timetables []watch.Timetable
}

// Numbering implements [watch.Agent].
func (g Gaps) Numbering() watch.Numbering { return g.numbering }

// Timetables implements [watch.Agent].
func (g Gaps) Timetables() []watch.Timetable { return g.timetables }

// Folder is where a collector finds its files.
type Folder struct {
	Collector string
	// Name is how the names of its sources begin.
	Name string
}

// fileOf returns the name, within the folder, of the file that a batch is from, or "" if it is from elsewhere.
func (f Folder) fileOf(a *batch.Audit) string {
	if a.Kind != batch.KindSources || a.Collector != f.Collector {
		return ""
	}
	file, _ := compression.SplitName(a.Source)
	if within, inside := strings.CutPrefix(file, f.prefix()); inside {
		return within
	}
	return path.Base(file) // the folder has had another name
}

func (f Folder) prefix() string { return strings.TrimSuffix(f.Name, "/") + "/" }

// Watch checks the settings.
func (s GapSettings) Watch(in Folder) (g Gaps, err error) {
	if s.Sequence != "" {
		g.numbering, err = newFileNumbers(s.Sequence, int64(s.Wrap), in)
	} else if s.Wrap != 0 {
		err = agent.Mistakef("wrap", "wrap has no effect without sequence")
	}
	meanings := map[string]bool{}
	for i, expected := range s.Expect {
		setting := fmt.Sprint("expect.", i)
		table, mistake := newTimetable(expected, setting, in)
		if meanings[table.Meaning()] {
			mistake = agent.Mistakef(setting, "this is expected twice")
		}
		meanings[table.Meaning()] = true
		g.timetables = append(g.timetables, table)
		err = errors.Join(err, mistake)
	}
	return g, err
}
