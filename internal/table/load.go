package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/record/xlsx"
	"github.com/weir/weir/pkg/agent"
)

// maxFaults is the most faults that Load lists.
const maxFaults = 10

// Load replaces the rows with those in content, the bytes of the table's file. It
// takes all of them or none. Each line of the error is PATH:LINE: cause; fix.
func (t *Table) Load(content []byte) error {
	entries, err := t.parse(content)
	if err == nil {
		t.index = newIndex(entries)
	}
	return err
}

// Count returns how many rows Load would take, or its error, and changes nothing.
func (t *Table) Count(content []byte) (int, error) {
	entries, err := t.parse(content)
	return len(entries), err
}

func (t *Table) parse(content []byte) ([]*entry, error) {
	if t.mistakes != nil {
		return nil, t.mistakes
	}
	var found Faults
	entries := t.readEntries(content, &found)
	if len(entries) == 0 && len(found) == 0 {
		found.add(1, errors.New("the table has no rows; add some below the header"))
	}
	if !t.settings.AsDialled {
		checkExitCodes(entries, &found)
	}
	slices.SortFunc(entries, compareEntries)
	t.checkPeriods(entries, &found)
	if len(found) > 0 {
		return nil, found.firstIn(cmp.Or(t.settings.File, agent.Path("the query of "+t.name)))
	}
	return entries, nil
}

// readEntries reads a table again if its later rows show how to read earlier ones, as 15/04/2026 does for 01/04/2026.
func (t *Table) readEntries(content []byte, found *Faults) []*entry {
	text, err := t.unwrap(content)
	if err != nil {
		found.add(1, err)
		return nil
	}
	habits := new(scalar.Habits)
	entries := t.readRows(text, habits, found)
	if learned, helps := habits.Learned(); helps && len(*found) > 0 {
		*found = nil
		return t.readRows(text, learned, found)
	}
	return entries
}

// maxUnwrapped is far more than any table has.
const maxUnwrapped = 256 << 20

func (t *Table) unwrap(content []byte) ([]byte, error) {
	if xlsx.IsWorkbook(string(t.settings.File)) {
		return xlsx.ToCSV(content, t.settings.Sheet)
	}
	method, wrapped := compression.Unwrap(bytes.NewReader(content), t.settings.Format.Unwrapping())
	if method == "" {
		return content, nil
	}
	size, err := io.Copy(io.Discard, io.LimitReader(wrapped, maxUnwrapped+1))
	if size > maxUnwrapped {
		return nil, fmt.Errorf("the file unpacks to more than the limit of %d MiB", maxUnwrapped>>20)
	} else if err != nil {
		return nil, err
	}
	return io.ReadAll(compression.NewReader(method, bytes.NewReader(content)))
}

func (t *Table) readRows(text []byte, habits *scalar.Habits, found *Faults) (entries []*entry) {
	reader := t.cells.Decode(stream.New(bytes.NewReader(text)), nil)
	values := t.values.Within(habits)
	records := new(arena.Arena)
	separated, hasCells := reader.(format.Separated)
	for number := int64(1); ; number++ {
		cells, err := reader.Read(records)
		if bad, is := errors.AsType[*agent.BadRecord](err); is {
			found.add(cmp.Or(bad.Line, number), bad)
			_, err = io.Copy(io.Discard, bad.Bytes)
		} else if err == nil && !t.isEmptyRow(cells) {
			cells.Origin.Line = cmp.Or(cells.Origin.Line, number) // in a format with no lines
			habits.Semicolons = hasCells && separated.Separator() == ';'
			entries = append(entries, t.newEntries(cells, &values, found)...)
		}
		records.Reset()
		if len(entries) > maxPrefixes && t.settings.PrefixSeparators != "" {
			err = fmt.Errorf("the table has more than the limit of %d prefixes", maxPrefixes)
		}
		if failure, is := errors.AsType[*format.SourceError](err); is {
			found.add(cmp.Or(failure.Line, number), errors.New(failure.Message))
		} else if err != nil && !errors.Is(err, io.EOF) {
			found.add(1, err)
		}
		if err != nil {
			return entries
		}
	}
}

// Fault is something wrong at a line of a table.
type Fault struct {
	Path  agent.Path
	Line  int64
	Cause error
}

func (f Fault) Error() string { return fmt.Sprintf("%s:%d: %v", f.Path, f.Line, f.Cause) }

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
