package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/stream"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// maxFaults is the most faults that Load spells out.
const maxFaults = 10

// Load replaces the rows with those in content, the bytes of the table's file. It
// takes all of them or none. Each line of the error is PATH:LINE: cause; fix.
func (t *Table) Load(content []byte) error {
	if t.mistakes != nil {
		return t.mistakes
	}
	var found faults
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
		return found.join(t.settings.File)
	}
	t.index = newIndex(entries)
	return nil
}

func (t *Table) readEntries(content []byte, found *faults) []*entry {
	reader := t.cells.Decode(stream.New(bytes.NewReader(content)), nil)
	scratch, values := scratchRecord{udr.New(t.cells.Routes()[0].Type)}, t.values
	var entries []*entry
	for {
		cells, err := reader.Read(scratch)
		if bad, is := errors.AsType[*agent.BadRecord](err); is {
			found.add(bad.Line, bad)
			_, err = io.Copy(io.Discard, bad.Bytes)
		} else if err == nil && !isEmptyRow(cells) {
			if e := t.newEntry(cells, &values, found); e != nil {
				entries = append(entries, e)
			}
		}
		if failure, is := errors.AsType[*format.SourceError](err); is {
			found.add(failure.Line, errors.New(failure.Message))
		} else if err != nil && !errors.Is(err, io.EOF) {
			found.add(1, err)
		}
		if err != nil {
			return entries
		}
	}
}

// scratchRecord hands out the same record each time.
type scratchRecord struct{ record *udr.Record }

func (s scratchRecord) New(*udr.Type) *udr.Record {
	s.record.Reset()
	return s.record
}

type fault struct {
	line  int64
	cause error
}

type faults []fault

func (f *faults) add(line int64, cause error) { *f = append(*f, fault{line, cause}) }

func (f faults) join(path agent.Path) error {
	slices.SortStableFunc(f, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, fault := range f[:min(len(f), maxFaults)] {
		errs = append(errs, fmt.Errorf("%s:%d: %w", path, fault.line, fault.cause))
	}
	if len(f) > maxFaults {
		errs = append(errs, fmt.Errorf("%s:%d: and %d more faults from this line on", path, f[maxFaults].line, len(f)-maxFaults))
	}
	return errors.Join(errs...)
}
