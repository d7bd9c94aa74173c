package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/pkg/agent"
)

// maxFaults is the most faults that Load lists.
const maxFaults = 10

// Fault is something wrong at a line of a table or, with line 0, in a whole file.
type Fault struct {
	Path  agent.Path
	Line  int64
	Cause error
}

func (f Fault) Error() string {
	if f.Line == 0 {
		return fmt.Sprintf("%s: %v", f.Path, f.Cause)
	}
	return fmt.Sprintf("%s:%d: %v", f.Path, f.Line, f.Cause)
}

// Faults is the error of content that a table cannot take.
type Faults []Fault

func (f Faults) Error() string {
	lines := make([]string, len(f))
	for i, fault := range f {
		lines[i] = fault.Error()
	}
	return strings.Join(lines, "\n")
}

func (f *Faults) add(line int64, cause error) { *f = append(*f, Fault{Line: line, Cause: cause}) }

// firstIn returns the first faults in the order of their lines, each with the path.
func (f Faults) firstIn(path agent.Path) Faults {
	slices.SortStableFunc(f, func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) })
	if len(f) > maxFaults {
		f[maxFaults].Cause = fmt.Errorf("and %d more faults from this line on", len(f)-maxFaults)
		f = slices.Clone(f[:maxFaults+1])
	}
	for i := range f {
		f[i].Path = path
	}
	return f
}

// first returns the first faults of several files.
func (f Faults) first() Faults {
	if len(f) <= maxFaults+1 {
		return f
	}
	last := f[maxFaults]
	last.Cause = errors.New("and more faults from here on")
	return append(f[:maxFaults:maxFaults], last)
}
