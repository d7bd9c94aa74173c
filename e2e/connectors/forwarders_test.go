//go:build cluster

package connectors

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/e2e/scenario"
	"github.com/weir/weir/internal/infra/crashpoint"
)

// destination is a forwarder, and the far side that it delivers rows to.
type destination struct {
	// agents lead from records of the type Row to the forwarder.
	agents []string
	// profile is the connection "it", with its secret. refusal is what a wrong secret leads to.
	profile, secret, refusal string

	// visible returns the rows that a reader can see, in any order. Where the forwarder
	// may repeat a message under its ID, it returns one row for each ID.
	visible func() []row
	// litter returns the names of what was staged and is still there. It may be nil.
	litter func() []string
	// inLedger means that the commit itself delivers, so there is no step that makes visible.
	inLedger bool
}

// testForwarder is the suite that every forwarder passes.
func testForwarder(t *testing.T, open func(*site) destination) {
	t.Parallel()
	s := newSite(t)
	d := open(s)
	s.secret = d.secret
	s.setUp(d.profile, append([]string{"disk: in", "decode: {format: jsonl, type: Row}"}, d.agents...)...)
	feed := func() {
		rows := s.newRows(3)
		s.write("in/"+rows[0].ID, asLines(rows))
	}
	for _, point := range allPoints {
		if point == crashpoint.Visible && d.inLedger {
			continue
		}
		committed := len(s.rows)
		feed()
		s.exits(-1, s.start(point, "run", "."))
		if slices.Contains(beforeCommit, point) {
			d.check(s, s.rows[:committed], "before the commit, at "+string(point))
		}
		s.weir("run", ".")
		d.check(s, s.rows, "after "+string(point))
		if d.litter != nil && len(d.litter()) > 0 {
			t.Fatalf("%s: these are left: %v", point, d.litter())
		}
	}
	if d.refusal != "" {
		feed()
		s.checkSignIn(d.refusal)
		s.weir("run", ".")
		d.check(s, s.rows, "after a wrong secret")
	}
	s.checkAudit()
}

func (d destination) check(s *site, want []row, when string) {
	s.Helper()
	if got := slices.SortedFunc(slices.Values(d.visible()), func(a, b row) int { return cmp.Compare(a.N, b.N) }); !slices.Equal(got, want) {
		s.Fatalf("%s: expected %d rows, each once, but got %v", when, len(want), got)
	}
}

// parseRows reads JSON Lines.
func (s *site) parseRows(text string) (rows []row) {
	s.Helper()
	for line := range strings.Lines(text) {
		var r row
		s.must(json.Unmarshal([]byte(line), &r))
		rows = append(rows, r)
	}
	return rows
}

// inFolder is a destination whose files end up in a folder that the test can read.
func (s *site) inFolder(dir string, agents ...string) destination {
	return destination{
		agents: agents,
		visible: func() []row {
			lines, err := scenario.ReadRows(dir)
			s.must(err)
			return s.parseRows(strings.Join(lines, ""))
		},
		litter: func() []string {
			_, hidden, err := scenario.List(dir)
			s.must(err)
			return hidden
		},
	}
}

func TestFileForwarder(t *testing.T) {
	testForwarder(t, func(s *site) destination { return s.inFolder(s.path("out"), toFolder...) })
}

func TestRollingFileForwarder(t *testing.T) {
	testForwarder(t, func(s *site) destination {
		return s.inFolder(s.path("out"), "{encode: jsonl, roll: {records: 2}}", "write: out")
	})
}
