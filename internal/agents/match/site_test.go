package match_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/agents/decode"
	"github.com/weir/weir/internal/agents/disk"
	"github.com/weir/weir/internal/agents/encode"
	"github.com/weir/weir/internal/agents/write"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const (
	day  = 24 * time.Hour
	wait = 45 * day
)

var start = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

const siteWorkflow = `name: a
types:
  Ours: { units: int, id: int, key: string, at: time }
  Theirs: { units: int, id: int, key: int, at: time }
agents:
  - { name: in0, disk: a }
  - { name: ours, decode: { format: csv, type: Ours } }
  - { name: in1, disk: b }
  - { name: theirs, decode: { format: csv, type: Theirs } }
  - match: { left: ours, right: theirs, key: [key], time: at, within: %ds, wait: 45d, compare: { units: 1 } }
    routes: { same: agreed, different: disputed, only_left: disputed, only_right: disputed }
  - { name: agreed, encode: csv }
  - { name: same, write: same }
  - { name: disputed, encode: csv }
  - { name: other, write: other }
`

// call is a record. Its id is above zero, and at is in seconds.
type call struct{ side, id, key, at, units int }

// outcome is a result. It has the ID of each side's record, or 0.
type outcome struct {
	ids  [2]int
	same bool
}

// site is a workflow with a match, and its ledger, on a clock of its own.
type site struct {
	*testing.T
	engine.Nowhere
	pipeline *engine.Pipeline
	now      time.Time
	partials []byte
	states   map[string]agent.State
	results  []outcome
	// traffic counts the bytes of the states that have been read or written.
	traffic int
}

func newSite(t *testing.T, factory agent.Factory, within int) *site {
	s := &site{T: t, Nowhere: engine.Nowhere{Context: t.Context()}, now: start, states: map[string]agent.State{}}
	dir := t.TempDir()
	s.must(os.WriteFile(filepath.Join(dir, "workflow.yaml"), fmt.Appendf(nil, siteWorkflow, within), 0o666))
	w, err := workflow.Load(dir, nil, workflow.Catalog{
		Agents:  []agent.Factory{disk.Factory, decode.Factory, factory, encode.Factory, write.Factory},
		Formats: format.Catalog{Formats: []format.Format{csv.Format}},
	})
	s.must(err)
	w.Plan.ReplaceForwarders(func(name string) any { return sink{site: s, same: name == "same"} })
	s.pipeline, err = engine.New(w.Plan)
	s.must(err)
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

type sink struct {
	agent.Forwarder
	*site
	same bool
}

func (sink) Stage(agent.Batch) ([]agent.Staged, error) { return nil, nil }

func (sink) ConsumeBytes(b agent.Batch, _ []byte, records int) error {
	b.Delivered(records)
	return nil
}

func (s sink) Observe(r *udr.Record) {
	left, _ := r.Get("left.id")
	right, _ := r.Get("right.id")
	s.results = append(s.results, outcome{[2]int{int(left.Int()), int(right.Int())}, s.same})
}

func (s *site) State(_, key string) (agent.State, error) {
	s.traffic += len(s.states[key].Data)
	return s.states[key], nil
}

func (s *site) Keep(entry batch.Entry, _ io.Reader) error { return fmt.Errorf("ECS has %v", entry) }

func (s *site) StageChunk(_ batch.Chunk, data []byte) (int, error) {
	for item, err := range keyed.Items(data) {
		s.must(err)
		s.partials = keyed.Append(s.partials, item)
	}
	return 0, nil
}

func (s *site) run(job engine.Job, input []byte) engine.Result {
	job.Host, job.Now = s, s.now
	job.Source.Name = "source"
	job.Input = stream.New(bytes.NewReader(input))
	result, err := s.pipeline.Run(s.T.Context(), job)
	s.must(err)
	if result.Cancelled != nil {
		s.Fatal(result.Cancelled)
	}
	return result
}

// take runs a batch for each side, and then the flushes that are due.
func (s *site) take(calls ...call) {
	var files [2]strings.Builder
	for _, c := range calls {
		fmt.Fprintf(&files[c.side], "%d,%d,%d,%s\n", c.units, c.id, c.key, start.Add(time.Duration(c.at)*time.Second).Format(time.RFC3339))
	}
	for side := range files {
		s.run(engine.Job{Kind: batch.KindSources, Collector: fmt.Sprint("in", side)}, []byte("units,id,key,at\n"+files[side].String()))
	}
	for more := true; more; {
		more = s.flush()
	}
}

// pass moves the clock on, and runs the flushes that are due.
func (s *site) pass(d time.Duration) {
	s.now = s.now.Add(d)
	s.take()
}

func (s *site) flush() (more bool) {
	items, keys := s.partials, map[string]bool{}
	s.partials = nil
	for item := range keyed.Items(keyed.Compress(items)) {
		keys[item.Key] = true
	}
	for key, state := range s.states {
		if keys[key] || !state.Due.After(s.now) {
			items = keyed.Append(items, keyed.Item{Kind: keyed.State, Records: state.Records, Key: key, Data: state.Data})
			s.traffic += len(state.Data)
		}
	}
	result := s.run(engine.Job{Kind: batch.KindFlush, Collector: "match", Until: s.now}, items)
	for _, key := range result.StateChange.Drop {
		delete(s.states, key)
	}
	for _, state := range result.StateChange.Keep {
		s.states[state.Key] = state
		s.traffic += len(state.Data)
	}
	return result.Unfinished
}

func (s *site) waiting() (records int) {
	for _, state := range s.states {
		records += int(state.Records)
	}
	return records
}
