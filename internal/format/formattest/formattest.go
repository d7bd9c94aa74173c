// Package formattest reads sources as the engine does, and checks what every
// format's reader must keep to. It knows no format by name.
package formattest

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// T is what a test and a property have in common.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Outcome is the result of one Read: a record, a bad record or a failure.
type Outcome struct {
	Record *udr.Record
	Bad    *agent.BadRecord
	// Bytes and Resume are what is kept with a bad record.
	Bytes   string
	Resume  []byte
	Failure error
}

// String formats an outcome as "2: Call{…}", "2: CODE: message" or "failed: message".
func (o Outcome) String() string {
	switch {
	case o.Record != nil:
		return fmt.Sprintf("%d: %s", o.Record.Origin.Line, o.Record)
	case o.Bad != nil:
		return fmt.Sprintf("%d: %s: %s", o.Bad.Line, o.Bad.Code, o.Bad.Message)
	}
	return "failed: " + o.Failure.Error()
}

// Main runs a package's tests, with the same seed for its properties each time
// unless -rapid.seed gives another.
func Main(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// NewDecoder makes a decoder whose options must be right.
func NewDecoder(t T, f format.Format, typ *udr.Type, options format.ReadOptions) format.Decoder {
	t.Helper()
	decoder, err := f.NewDecoder(typ, options)
	if err != nil {
		t.Fatalf("NewDecoder: %v", err)
	}
	return decoder
}

// Read reads a whole source. It fails if that gives something else as columns.
func Read(d agent.Decoder, source string) []Outcome {
	if _, err := CompareColumns(d, source); err != nil {
		return []Outcome{{Failure: err}}
	}
	return drain(open(d, source))
}

func open(d agent.Decoder, source string) agent.RecordReader {
	return d.Decode(stream.New(strings.NewReader(source)), nil)
}

// ReadGrowing reads a source that grows to each of the ascending sizes in turn, and
// then to its end. Each time a new reader goes on from the stored position.
func ReadGrowing(t T, d agent.Decoder, source string, sizes ...int) []Outcome {
	t.Helper()
	var outcomes []Outcome
	var position agent.Position
	for i, size := range append(slices.Clone(sizes), len(source)) {
		in, resume, err := stream.Resume(strings.NewReader(source[position.Offset:size]), position, i < len(sizes))
		if err != nil {
			t.Fatalf("Resume: %v", err)
		}
		reader := d.Decode(in, resume)
		outcomes = append(outcomes, drain(reader)...)
		if len(outcomes) > 0 && outcomes[len(outcomes)-1].Failure != nil {
			return outcomes
		}
		position = in.Position(reader.Resume())
	}
	if position.Offset != int64(len(source)) {
		t.Fatalf("the reader left %q unconsumed", source[position.Offset:])
	}
	return outcomes
}

// Replay reads the bytes of a bad record alone.
func Replay(d agent.Decoder, bad Outcome) []Outcome {
	return drain(d.Decode(stream.At(strings.NewReader(bad.Bytes), bad.Bad.Offset, bad.Bad.Line), bad.Resume))
}

func drain(reader agent.RecordReader) []Outcome {
	var outcomes []Outcome
	for {
		record, err := reader.Read(new(arena.Arena))
		if bad, is := errors.AsType[*agent.BadRecord](err); is {
			var bytes []byte
			if bytes, err = io.ReadAll(bad.Bytes); err == nil {
				outcomes = append(outcomes, Outcome{Bad: bad, Bytes: string(bytes), Resume: reader.Resume()})
				continue
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			return outcomes
		case err != nil:
			return append(outcomes, Outcome{Failure: err})
		}
		outcomes = append(outcomes, Outcome{Record: record})
	}
}

// Expect checks that the outcomes are written as wanted. In want, … stands for any text.
func Expect(t T, got []Outcome, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(o Outcome, pattern string) bool { return Matches(o.String(), pattern) }) {
		t.Fatalf("got:\n%s\nwant:\n%s", describe(got), strings.Join(want, "\n"))
	}
}

// Matches reports whether text is pattern, in which … stands for any text.
func Matches(text, pattern string) bool {
	head, rest, wild := strings.Cut(pattern, "…")
	text, found := strings.CutPrefix(text, head)
	if !found || !wild {
		return found && text == ""
	}
	for i := range len(text) + 1 {
		if Matches(text[i:], rest) {
			return true
		}
	}
	return false
}

func describe(outcomes []Outcome) string {
	var text strings.Builder
	for _, o := range outcomes {
		fmt.Fprintln(&text, o)
	}
	return text.String()
}

// CheckContract checks, on any source, that records fit their type, that each bad
// record is bad again when read alone, that cutting the source changes nothing, and
// that a missing end cannot go unseen.
func CheckContract(t T, d agent.Decoder, source string, cuts ...int) {
	t.Helper()
	for _, size := range append(slices.Clone(cuts), len(source)) {
		CheckEndIsSeen(t, d, source[:size])
	}
	if _, err := CompareColumns(d, source); err != nil {
		t.Fatalf("%v", err)
	}
	whole, pieces := drain(open(d, source)), ReadGrowing(t, d, source, cuts...)
	same := func(a, b Outcome) bool {
		// A failure's advice depends on how much of what follows was there to see.
		return a.Failure != nil && b.Failure != nil || a.String() == b.String() && a.Bytes == b.Bytes
	}
	if !slices.EqualFunc(whole, pieces, same) {
		t.Fatalf("%q gives:\n%s\nbut when cut at %v:\n%s", source, describe(whole), cuts, describe(pieces))
	}
	for _, o := range whole {
		if o.Record != nil {
			checkFields(t, o.Record)
		} else if o.Bad != nil {
			if again := Replay(d, o); describe(again) != describe([]Outcome{o}) || !strings.HasPrefix(source[o.Bad.Offset:], o.Bytes) {
				t.Fatalf("%q gives %s\nbut its bytes %q give:\n%s", source, o, o.Bytes, describe(again))
			}
		}
	}
}

// CheckEndIsSeen ends a batch after each read of a source that may grow, but never does.
// No batch follows one that exhausts its stream, so nothing must then be left to refuse.
func CheckEndIsSeen(t T, d agent.Decoder, source string) {
	t.Helper()
	in, _, _ := stream.Resume(strings.NewReader(source), agent.Position{}, true) // there is no state to be damaged
	reader := d.Decode(in, nil)
	for more := source != ""; more; {
		_, err := reader.Read(new(arena.Arena))
		if bad, is := errors.AsType[*agent.BadRecord](err); is {
			_, err = io.Copy(io.Discard, bad.Bytes)
		}
		more = err == nil
		if !more && !errors.Is(err, io.EOF) || in.Offset() < int64(len(source)) {
			continue
		}
		resume := reader.Resume()
		if in.Exhausted() {
			if left := drain(d.Decode(stream.At(strings.NewReader(""), in.Offset(), in.Line()), resume)); left != nil {
				t.Fatalf("%q passes for whole, but one more batch would give:\n%s", source, describe(left))
			}
		}
	}
}

func checkFields(t T, r *udr.Record) {
	t.Helper()
	for i, field := range r.Type().Fields() {
		if err := field.Type.Check(r.At(i)); err != nil && (!field.Optional || !r.At(i).IsAbsent()) {
			t.Fatalf("%s: %s: %v", r, field.Name, err)
		}
	}
}

// Endless returns a function that reads one more record each time, from a source
// that has header and then repeats line.
func Endless(t T, d agent.Decoder, header, line string) (read func()) {
	source := io.MultiReader(strings.NewReader(header), &repeater{block: strings.Repeat(line, 1000)})
	reader := d.Decode(stream.New(source), nil)
	records := new(arena.Arena)
	return func() {
		records.Reset()
		if _, err := reader.Read(records); err != nil {
			t.Fatalf("Read: %v", err)
		}
	}
}

type repeater struct{ block, rest string }

func (r *repeater) Read(p []byte) (int, error) {
	if r.rest == "" {
		r.rest = r.block
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
