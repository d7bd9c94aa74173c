//go:build cluster

package connectors

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

// origin is a collector, and the far side that it takes rows from.
type origin struct {
	// agents lead from the collector to records of the type Row.
	agents []string
	// profile is the connection "it", if there is one. Its secret is {env: SECRET}.
	profile, secret string
	// refusal is what a wrong secret leads to, if the far side checks it.
	refusal string

	// put makes rows one source. To a listener it sends them, and fails unless they are
	// acknowledged; with no rows it fails unless the listener is there.
	put func(rows []row) error
	// left returns how many sources wait to be disposed of. It may be nil.
	left func() int

	listens, hints bool
}

var toFolder = []string{"encode: jsonl", "write: out"}

// testCollector is the suite that every collector passes. Only listeners get a dedupe agent.
func testCollector(t *testing.T, open func(*site) origin) {
	t.Parallel()
	s := newSite(t)
	o := open(s)
	s.secret = o.secret
	if o.listens {
		s.setUp(o.profile, slices.Concat(o.agents, []string{"dedupe: {key: [id], window: 1d}"}, toFolder)...)
		crashListener(s, o)
		s.checkAudit()
		return
	}
	s.setUp(o.profile, slices.Concat(o.agents, toFolder)...)
	crashCollector(s, o)
	if o.hints {
		hintCollector(s, o)
	}
	s.checkAudit()
	if o.refusal != "" {
		s.checkSignIn(o.refusal)
	}
}

func crashCollector(s *site, o origin) {
	for _, point := range allPoints {
		s.must(o.put(s.newRows(3)))
		s.exits(-1, s.start(point, "run", "."))
		s.weir("run", ".")
		s.checkOut(point)
		if o.left != nil && o.left() > 0 {
			s.Fatalf("%s: %d sources are left", point, o.left())
		}
	}
	if said := s.weir("run", ".", "--json"); !strings.Contains(said, `"in":0,`) {
		s.Errorf("a run with nothing new says: %s", said)
	}
}

func hintCollector(s *site, o origin) {
	s.write("hint.weir", "func consume(r Row) {\n route(r)\n hintEndBatch()\n}")
	s.setUp(o.profile, slices.Concat(o.agents, []string{"script: hint.weir"}, toFolder)...)
	before, _, _ := scenario.List(s.path("out"))
	s.must(o.put(s.newRows(4)))
	s.exits(-1, s.start("committed", "run", "."))
	s.weir("run", ".")
	s.checkOut("after hints")
	if after, _, _ := scenario.List(s.path("out")); len(after) != len(before)+4 {
		s.Errorf("four hints made %d files", len(after)-len(before))
	}
}

func crashListener(s *site, o origin) {
	for _, point := range allPoints {
		rows := s.newRows(1)
		doomed := s.start(point, "run", ".")
		s.await(func() error { return o.put(nil) })
		acknowledged := o.put(rows) == nil
		s.exits(-1, doomed)
		if acknowledged && slices.Contains(beforeCommit, point) {
			s.Fatalf("%s: the sender was acknowledged before the commit", point)
		}
		next := s.start("", "run", ".")
		s.await(func() error { return o.put(nil) })
		if !acknowledged {
			s.must(o.put(rows))
		}
		s.must(scenario.AwaitRows(s.path("out"), len(s.rows)))
		s.interrupt(next)
		s.checkOut(point)
	}
}

func TestDiskCollector(t *testing.T) {
	testCollector(t, func(s *site) origin {
		return origin{
			agents: []string{"disk: {dir: in, after: delete, renamed_when_complete: true}", "decode: {format: jsonl, type: Row}"}, hints: true,
			put: func(rows []row) error {
				s.write(fmt.Sprint("in/", rows[0].ID), asLines(rows))
				return nil
			},
			left: func() int {
				names, _, _ := scenario.List(s.path("in"))
				return len(names)
			},
		}
	})
}
