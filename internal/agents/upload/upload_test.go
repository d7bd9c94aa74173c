package upload

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/internal/agents/internal/outfile"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/connect/remote/remotetest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
)

func TestAFileThatIsMissingElsewhereDoesNotPassForPublished(t *testing.T) {
	far := remotetest.Start(t)
	server, err := remote.Find(far.Config(), "it")
	if err != nil {
		t.Fatal(err)
	}
	u := &uploader{server: server}
	defer u.Close()
	hidden := remote.Path{Dir: "out", Name: ".weir-1-1.tmp"}
	publish := func(n note) error {
		n.Hidden, n.Name = hidden, outfile.Name{"calls"}
		encoded, _ := json.Marshal(n)
		_, err := u.Publish(t.Context(), agent.Staged{Note: encoded})
		return err
	}
	if err := publish(note{Account: "another"}); !strings.Contains(fmt.Sprint(err), "change it back") {
		t.Errorf("under another account: %v", err)
	}
	for _, id := range []string{"", "other", "own"} {
		if id != "" {
			far.Write("out/"+idFile, id)
		}
		err := publish(note{Account: server.Account(), FolderID: "own"})
		if missing, isMissing := errors.AsType[*agent.MissingError](err); !isMissing || missing.Undisturbed != (id == "own") {
			t.Errorf("in a folder with the ID %q: %#v", id, err)
		}
	}
}

func TestBlanksAreFilledWhereverAReadEnds(t *testing.T) {
	blanks := []format.Blank{{Offset: 1, Width: 3, Numerals: format.ASCIIDigits}, {Offset: 6, Width: 2, Numerals: format.ASCIIDigits, Number: 7}}
	const draft = "H___\nT__"
	for _, content := range []io.Reader{strings.NewReader(draft), iotest.OneByteReader(strings.NewReader(draft))} {
		if filled, err := io.ReadAll(&filler{content: content, blanks: blanks, sequence: 42}); string(filled) != "H042\nT07" || err != nil {
			t.Errorf("read %q, %v", filled, err)
		}
	}
}
