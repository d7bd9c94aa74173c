package upload

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/connect/remote/remotetest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/outfile"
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
	for want, n := range map[string]note{
		"change it back":        {Account: "another", Hidden: remote.Path{Dir: ".", Name: ".weir-1-1.tmp"}},
		"bring the folder back": {Account: server.Account(), Hidden: remote.Path{Dir: "unmounted", Name: ".weir-1-1.tmp"}},
	} {
		n.Name = outfile.Name{"calls"}
		encoded, _ := json.Marshal(n)
		if _, err := u.Publish(t.Context(), agent.Staged{Note: encoded}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("expected %q in %v", want, err)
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
