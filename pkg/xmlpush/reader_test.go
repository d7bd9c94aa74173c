package xmlpush_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/xmlpush"
)

type texts struct{ seen string }

func (t *texts) Push(e xmlpush.Element) error { t.seen += e.Name().Space + e.Text() + " "; return nil }
func (t *texts) Done() error                  { t.seen += "done"; return nil }

func TestAReaderGoesOnAfterABadSubtreeAndFromItsResumeState(t *testing.T) {
	const document = "<all xmlns='n:'><a>1</a>\n<a>&nope;</a><a>2</a><b>3</b><a>4</a></all>"
	var target texts
	in := stream.New(strings.NewReader(document))
	first := xmlpush.NewStreamReader(in, nil, &target)
	bad, _ := errors.AsType[*agent.BadRecord](errors.Join(first.Want("a"), first.Run()))
	if bad == nil {
		t.Fatal("the unknown entity was not refused")
	}
	if raw, _ := io.ReadAll(bad.Bytes); string(raw) != "<a>&nope;</a>" || bad.Line != 2 || !strings.HasPrefix(document[bad.Offset:], string(raw)) {
		t.Errorf("got %q in %+v", raw, bad)
	}

	rest := stream.At(strings.NewReader(document[in.Offset():]), in.Offset(), in.Line())
	second := xmlpush.NewStreamReader(rest, first.Resume(), &target)
	if err := errors.Join(second.Want("a"), second.Step(), second.Drop("a"), second.Want("{n:}b"), second.Run()); err != nil {
		t.Fatal(err)
	}
	if want := "n:1 n:2 n:3 done"; target.seen != want {
		t.Errorf("got %q, want %q", target.seen, want)
	}
}

func TestABadPathOrADocumentThatIsCutShortIsAnError(t *testing.T) {
	var target texts
	reader := xmlpush.NewReader(strings.NewReader("<all><a>"), &target)
	if reader.Want("a//b") == nil || reader.Run() == nil || target.seen != "" {
		t.Errorf("one was taken, and the target saw %q", target.seen)
	}
}
