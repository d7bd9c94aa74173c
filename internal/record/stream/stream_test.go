package stream_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/cespare/xxhash/v2"
	"pgregory.net/rapid"

	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

func TestMain(m *testing.M) {
	// The command line can still choose other values.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// content takes several reads, and no two of its lines are alike.
var content = func() string {
	var text strings.Builder
	for i := 0; text.Len() < 600<<10; i++ {
		fmt.Fprintln(&text, "line", i)
	}
	return text.String()
}()

func TestAStreamKeepsExactCountHoweverItIsReadAndResumed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var tapped strings.Builder
		tap := func(consumed []byte) { tapped.Write(consumed) }
		s := stream.New(iotest.HalfReader(strings.NewReader(content)))
		s.Tap = tap
		offset := 0
		t.Repeat(map[string]func(*rapid.T){
			"fill": func(*rapid.T) { _ = s.Fill() },
			"advance": func(t *rapid.T) {
				n := len(s.Window()) * rapid.IntRange(0, 7).Draw(t, "sevenths") / 7
				s.Advance(n)
				offset += n
			},
			"read": func(t *rapid.T) {
				n, _ := s.Read(make([]byte, rapid.IntRange(1, 100).Draw(t, "size")))
				offset += n
			},
			"resume": func(t *rapid.T) {
				resumed, state, err := stream.Resume(strings.NewReader(content[offset:]), s.Position([]byte("header")), false)
				if err != nil || string(state) != "header" {
					t.Fatalf("resumed with %q, %v", state, err)
				}
				s, resumed.Tap = resumed, tap
			},
			"": func(t *rapid.T) {
				line := 1 + strings.Count(content[:offset], "\n")
				if s.Offset() != int64(offset) || s.Line() != int64(line) || !strings.HasPrefix(content[offset:], s.Window()) {
					t.Fatalf("at offset %d, line %d; want %d, %d", s.Offset(), s.Line(), offset, line)
				}
			},
		})
		if s.Position(nil).Checksum != xxhash.Sum64String(content[:offset]) || tapped.String() != content[:offset] {
			t.Fatalf("the checksum or the tap's %d bytes are not those of the first %d", tapped.Len(), offset)
		}
	})
}

func TestAWindowStaysTrueAfterTheStreamMovesOn(t *testing.T) {
	s := stream.New(strings.NewReader(content))
	var windows []string
	for s.Fill() == nil {
		windows = append(windows, s.Window())
		s.Advance(len(s.Window()))
	}
	if len(windows) < 3 || strings.Join(windows, "") != content {
		t.Errorf("the %d windows are not the content", len(windows))
	}
}

func TestAPieceCountsFromWhereItWasCut(t *testing.T) {
	s := stream.At(strings.NewReader("a\nb"), 100, 7)
	if err := s.Skip(); err != nil || s.Offset() != 103 || s.Line() != 8 || !s.Exhausted() {
		t.Errorf("at offset %d, line %d: %v", s.Offset(), s.Line(), err)
	}
}

func TestOnlyAGrowingSourceEndsUnfinished(t *testing.T) {
	for growing, want := range map[bool]error{false: io.EOF, true: agent.ErrUnfinished} {
		s, _, _ := stream.Resume(strings.NewReader("half a li"), agent.Position{}, growing)
		if first, second := s.Fill(), s.Fill(); first != nil || !errors.Is(second, want) || s.Err() != nil {
			t.Errorf("growing %t: %v, then %v, and Err is %v", growing, first, second, s.Err())
		}
		if s.Window() != "half a li" || s.Exhausted() {
			t.Errorf("growing %t: the window is %q", growing, s.Window())
		}
	}
}

func TestAReadErrorComesAfterTheBytesBeforeIt(t *testing.T) {
	s := stream.New(io.MultiReader(strings.NewReader("good\n"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	read, err := io.ReadAll(s)
	if string(read) != "good\n" || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("read %q, %v", read, err)
	}
	if s.Exhausted() || !errors.Is(s.Skip(), io.ErrUnexpectedEOF) {
		t.Error("the error passes for the end")
	}
}

func TestADamagedPositionIsRefused(t *testing.T) {
	for _, state := range []string{"{", `{"line":2}`, `{"line":2,"digest":"AAAA"}`} {
		_, _, err := stream.Resume(strings.NewReader(""), agent.Position{Offset: 5, State: []byte(state)}, false)
		if !strings.HasPrefix(fmt.Sprint(err), "the stored position is damaged") {
			t.Errorf("%s: %v", state, err)
		}
	}
}

func TestASourceThatMustGoOnIsExhaustedOnlyIfItIsGivenUp(t *testing.T) {
	s := stream.New(strings.NewReader(""))
	s.ExpectMore()
	if s.Exhausted() {
		t.Error("the source ended where more was expected")
	}
	if err := s.Skip(); err != nil {
		t.Fatal(err)
	}
	s.ExpectMore()
	if !s.Exhausted() {
		t.Error("a source that was skipped would be refused a second time")
	}
}
