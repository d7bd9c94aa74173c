// Package agents_test runs the agents that forget through years of batches, on a clock of its own.
package agents_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/agents/aggregate"
	"github.com/weir/weir/internal/agents/allowance"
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

const day = 24 * time.Hour

var start = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// site is a workflow whose one stateful agent is named kept, and the ledger of that agent.
type site struct {
	*testing.T
	engine.Nowhere
	pipeline *engine.Pipeline
	now      time.Time
	partials []byte
	states   map[string]agent.State
	// sums holds those of the delivered numbers, by key, day and field.
	sums     map[string]int64
	rejected []string
}

func newSite(t *testing.T, kept, tables string, files map[string]string) *site {
	s := &site{T: t, Nowhere: engine.Nowhere{Context: t.Context()}, states: map[string]agent.State{}, sums: map[string]int64{}}
	s.deploy(kept, tables, files)
	return s
}

// deploy has the site go on with another workflow.
func (s *site) deploy(kept, tables string, files map[string]string) {
	dir := s.TempDir()
	files["workflow.yaml"] = fmt.Sprintf("name: a\ntypes: { Use: { key: string, at: time, n: int } }\ntables: { %s }\nagents:\n"+
		"  - disk: .\n  - decode: { format: csv, type: Use }\n  - { name: kept, partitions: 1, %s }\n  - encode: csv\n  - write: out\n", tables, kept)
	for name, content := range files {
		s.must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	w, err := workflow.Load(dir, nil, workflow.Catalog{
		Agents:  []agent.Factory{disk.Factory, decode.Factory, aggregate.Factory, allowance.Factory, encode.Factory, write.Factory},
		Formats: format.Catalog{Formats: []format.Format{csv.Format}},
	})
	s.must(err)
	for _, table := range w.Tables {
		s.must(table.Load([]byte(files[table.Name()+".csv"])))
	}
	w.Plan.ReplaceForwarders(func(string) any { return sink{site: s} })
	s.pipeline, err = engine.New(w.Plan)
	s.must(err)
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
}

func (sink) Stage(agent.Batch) ([]agent.Staged, error) { return nil, nil }

func (sink) ConsumeBytes(b agent.Batch, _ []byte, records int) error {
	b.Delivered(records)
	return nil
}

func (s sink) Observe(r *udr.Record) {
	window, _ := r.Get("window_start")
	for i, field := range r.Type().Fields() {
		whole, _ := r.At(i).Decimal().Int64()
		if n := r.At(i).Int() + whole; n != 0 && field.Name != "used_before" {
			s.sums[nameOf(r.At(0).Text(), window.Time(), field.Name)] += n
		}
	}
}

func nameOf(key string, at time.Time, field string) string {
	return fmt.Sprint(key, " ", at.Format(time.DateOnly), " ", field)
}

func (s *site) State(_, key string) (agent.State, error) { return s.states[key], nil }
func (s *site) Tell(event batch.Event)                   { s.Error(event.Message) }

func (s *site) Keep(entry batch.Entry, _ io.Reader) error {
	s.rejected = append(s.rejected, entry.Errors[0].Code)
	return nil
}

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

// take runs a batch of records, and a flush of what that leaves and of what is due.
func (s *site) take(now time.Time, records ...use) {
	s.now = now
	text := "key,at,n\n"
	for _, r := range records {
		text += fmt.Sprintf("%s,%s,%d\n", r.key, r.at.Format(time.RFC3339), r.n)
	}
	s.run(engine.Job{Kind: batch.KindSources, Collector: "disk"}, []byte(text))
	items, keys := s.partials, map[string]bool{"": true}
	s.partials = nil
	for item := range keyed.Items(keyed.Compress(items)) {
		keys[item.Key] = true
	}
	for key, state := range s.states {
		if keys[key] || !state.Due.After(now) {
			items = keyed.Append(items, keyed.Item{Kind: keyed.State, Records: state.Records, Key: key, Data: state.Data})
		}
	}
	change := s.run(engine.Job{Kind: batch.KindFlush, Collector: "kept", Until: now}, items).StateChange
	for _, key := range change.Drop {
		delete(s.states, key)
	}
	for _, state := range change.Keep {
		s.states[state.Key] = state
	}
}

func (s *site) size() (bytes int) {
	for _, state := range s.states {
		bytes += len(state.Data)
	}
	return bytes
}

type use struct {
	key string
	at  time.Time
	n   int64
}

// live gives a site half a year of use, each record up to four days late, and returns that in order of time.
// One key is busy, and another is silent for longer than the site remembers.
func (s *site) live() (all []use) {
	var sizes []int
	for days := range 180 {
		now := start.Add(time.Duration(days+5) * day)
		var records []use
		for key, count := range map[string]int{"busy": 150, "calm": days % 3, "rare": max(1-days%40, 0)} {
			for i := range count {
				own := rand.New(rand.NewPCG(uint64(days*1000+i), uint64(count)))
				records = append(records, use{key, now.Add(-time.Duration(1+own.IntN(96)) * time.Hour), own.Int64N(20)})
			}
		}
		s.take(now, records...)
		all = append(all, records...)
		sizes = append(sizes, s.size())
	}
	if sizes[179] > sizes[110]*5/4 {
		s.Errorf("the state has grown from %d to %d bytes", sizes[110], sizes[179])
	}
	slices.SortFunc(all, func(a, b use) int { return a.at.Compare(b.at)*100 + int(a.n-b.n) })
	return all
}

func (s *site) check(want map[string]int64) {
	s.Helper()
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(s.sums))) {
		if s.sums[name] != want[name] {
			s.Fatalf("%s is %d, not %d", name, s.sums[name], want[name])
		}
	}
}

func TestAnAllowanceForgetsUseButNotWhatItHasSpent(t *testing.T) {
	type credit struct {
		from, to time.Time
		left     int64
	}
	credits, table := map[string][]*credit{}, "key,from,to,amount\n"
	for i, key := range []string{"busy", "calm", "busy", "calm", "rare"} {
		c := &credit{start.Add(time.Duration(500*i+7) * time.Hour), start.Add(time.Duration(i+3) * 20 * day), 30_000 / int64(1+i%2*200)}
		credits[key] = append(credits[key], c)
		table += fmt.Sprintf("%s,%s,%s,%d\n", key, c.from.Format(time.RFC3339), c.to.Format(time.RFC3339), c.left)
	}
	s := newSite(t, "allowance: { key: [key], time: at, window: day, use: n, grant: 4, rollover: 12, topups: topups, remember: 5d }",
		"topups: { file: topups.csv, keys: [key], several: true, valid_from: from, valid_to: to, columns: { key: string, from: time, to: time, amount: int } }",
		map[string]string{"topups.csv": table})
	want, granted := map[string]int64{}, map[string]bool{}
	for _, r := range s.live() {
		for from := r.at.Truncate(day); !granted[r.key] && from.Before(s.now); from = from.Add(day) {
			credits[r.key] = append(credits[r.key], &credit{from, from.Add(13 * day), 4})
		}
		granted[r.key] = true
		slices.SortFunc(credits[r.key], func(a, b *credit) int { return a.to.Compare(b.to) })
		excess := r.n
		for _, c := range credits[r.key] {
			if !c.from.After(r.at) && c.to.After(r.at) {
				given := min(excess, c.left)
				c.left -= given
				excess -= given
			}
		}
		want[nameOf(r.key, r.at, "n")] += r.n
		want[nameOf(r.key, r.at, "included")] += r.n - excess
		want[nameOf(r.key, r.at, "excess")] += excess
	}
	s.check(want)

	s.take(s.now, use{"calm", s.now.Add(-6 * day), 1})
	if !slices.Equal(s.rejected, []string{"TOO_OLD"}) {
		t.Errorf("ECS has %v", s.rejected)
	}
	for range 20 {
		s.take(s.now.Add(30 * day))
	}
	if len(s.states) != 4 || s.size() > 3000 {
		t.Errorf("%d states of %d bytes remain of three silent keys", len(s.states), s.size())
	}
}

func TestAChangedGrantHoldsFromItsChangeOn(t *testing.T) {
	const bundle = "allowance: { key: [key], time: at, window: day, use: n, rollover: 1, grant: %d }"
	on := func(days int) time.Time { return start.Add(time.Duration(days)*day + time.Hour) }
	s := newSite(t, fmt.Sprintf(bundle, 10), "", map[string]string{})
	s.take(on(0), use{"early", on(0), 10}, use{"late", on(0), 10}, use{"old", on(-9), 10})
	s.deploy(fmt.Sprintf(bundle, 100), "", map[string]string{})
	s.take(on(2), use{"early", on(2), 999}, use{"new", on(1), 999}, use{"old", on(-7), 999})
	s.take(on(4), use{"late", on(4), 999})
	for name, want := range map[string]int64{
		nameOf("early", on(2), "included"): 10 + 100, nameOf("new", on(1), "included"): 10,
		nameOf("late", on(4), "included"): 100 + 100, nameOf("old", on(-7), "included"): 10 + 100,
	} {
		if s.sums[name] != want {
			t.Errorf("%s is %d, not %d", name, s.sums[name], want)
		}
	}
}

func TestAMeterForgetsReadingsButNotTheLast(t *testing.T) {
	s := newSite(t, `aggregate: { key: [key], time: at, window: day, remember: 5d, fields: { grown: increase(n), held: "integral(n, hour)" } }`, "", map[string]string{})
	want, last := map[string]int64{}, map[string]use{}
	hold := func(level use, until time.Time) {
		for hour := level.at; hour.Before(until); hour = hour.Add(time.Hour) {
			want[nameOf(level.key, hour, "held")] += level.n
		}
	}
	for _, r := range s.live() {
		if before, has := last[r.key]; has {
			hold(before, r.at)
			want[nameOf(r.key, r.at, "grown")] += r.n
			if r.n >= before.n {
				want[nameOf(r.key, r.at, "grown")] -= before.n
			}
		}
		last[r.key] = r
	}
	s.take(s.now.Add(60*day + 2*time.Hour))
	for _, level := range last {
		hold(level, s.now.Truncate(day))
	}
	s.check(want)

	s.take(s.now, use{"calm", start.Add(170 * day), 1})
	if !slices.Equal(s.rejected, []string{"TOO_OLD"}) {
		t.Errorf("ECS has %v", s.rejected)
	}
	s.take(s.now, use{"busy", s.now, 0}, use{"calm", s.now, 0}, use{"rare", s.now, 0})
	for range 20 {
		s.take(s.now.Add(30 * day))
	}
	if keys := strings.Join(slices.Collect(maps.Keys(s.states)), ","); keys != "" {
		t.Errorf("the states of %s remain long after their last reading", keys)
	}
}
