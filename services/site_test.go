package services_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/agents/aggregate"
	"github.com/weir/weir/internal/agents/decode"
	dedupeagent "github.com/weir/weir/internal/agents/dedupe"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus/memory"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/csv"
	ledgersqlite "github.com/weir/weir/internal/ledger/sqlite"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	storesqlite "github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/services/collector"
	"github.com/weir/weir/services/ecs"
	"github.com/weir/weir/services/events"
	"github.com/weir/weir/services/processor"
)

const scope = batch.Scope("calls@default")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// site is a ledger, a store and a world, which outlive the processes that work on them. Its time
// is that of a synctest bubble, so a lease runs out at no cost.
type site struct {
	t *testing.T
	world
	dir     string
	ldg     *ledgersqlite.Ledger
	kept    store.Store
	running sync.WaitGroup
	// ctx ends all processes.
	ctx context.Context
}

// emptyFiles returns those of a new ledger and a new store, which spares each site the migrations.
var emptyFiles = sync.OnceValue(func() map[string][]byte {
	dir := must(os.MkdirTemp("", "weir-test-"))
	defer os.RemoveAll(dir)
	_ = must(ledgersqlite.Open(context.Background(), filepath.Join(dir, "ledger.db"), time.Now)).Close()
	_ = must(storesqlite.Open(context.Background(), filepath.Join(dir, "store.db"))).Close()
	return map[string][]byte{"ledger.db": must(os.ReadFile(filepath.Join(dir, "ledger.db"))), "store.db": must(os.ReadFile(filepath.Join(dir, "store.db")))}
})

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	// What all tests share must be made outside their bubbles.
	emptyFiles()
	keyed.Compress([]byte("any"))
	os.Exit(m.Run())
}

func newSite(t *testing.T, workflow string, sources map[string]string) *site {
	s := &site{t: t, dir: t.TempDir(), world: world{sources: maps.Clone(sources), staged: map[string][]string{}, published: map[string][]string{}}}
	files := maps.Clone(emptyFiles())
	files["workflow.yaml"] = []byte(workflow)
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(s.dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s.ldg = must(ledgersqlite.Open(t.Context(), filepath.Join(s.dir, "ledger.db"), time.Now))
	kept := must(storesqlite.Open(t.Context(), filepath.Join(s.dir, "store.db")))
	s.kept = kept
	t.Cleanup(func() { _ = errors.Join(s.ldg.Close(), kept.Close()) })
	return s
}

// process is the four services that take part in the protocol, on a bus of their own.
type process struct {
	*site
	fault  fault
	visits map[string]int
	dead   atomic.Bool
	kill   func()
}

func (s *site) start(f fault) *process {
	p := &process{site: s, fault: f, visits: map[string]int{}}
	ldg, kept, topics := faultyLedger{s.ldg, p}, faultyStore{s.kept, p}, memory.New()
	topics.Batches = faultyShipments{topics.Batches, p}
	cache := &run.Cache{Store: kept, Ledger: ldg, State: ldg, Status: ldg, Bus: topics, System: must(system.Load("")), Catalog: workflow.Catalog{
		Formats: format.Catalog{Formats: []format.Format{csv.Format}},
		Agents: []agent.Factory{
			decode.Factory, dedupeagent.Factory, aggregate.Factory,
			agent.Define("inbox", func(struct{}) inbox { return inbox{p} }),
			agent.Define("check", func(struct{}) *checker { return &checker{process: p} }),
			agent.Define("billing", func(struct{}) *billing { return &billing{process: p} }),
		},
	}}
	ignore := func(int64) {}
	corrections := &ecs.Service{Store: kept, Ledger: ldg, State: ldg, Status: ldg, Bus: topics, Cache: cache, Found: ignore}
	senders := []func(context.Context){
		(&collector.Service{Ledger: ldg, State: ldg, Status: ldg, Bus: topics, Cache: cache, InFlight: 3, Gathers: true, Found: ignore}).Serve,
		corrections.Serve,
	}
	receivers := []func(context.Context){
		(&processor.Service{Ledger: ldg, State: ldg, Keys: ldg, Bus: topics, Cache: cache, Workers: 3, Cores: 2, Read: ignore}).Serve,
		corrections.Keep,
		(&events.Service{Store: kept, Ledger: ldg, Bus: topics, System: cache.System, Follow: func(batch.Event) {}}).Serve,
		cache.Tidy,
	}
	var alive context.Context
	alive, p.kill = context.WithCancel(s.ctx)
	s.running.Go(func() { serve(alive, senders, receivers) })
	return p
}

// serve ends the receivers last, as a process that drains does.
func serve(alive context.Context, senders, receivers []func(context.Context)) {
	receiving, stop := context.WithCancel(context.WithoutCancel(alive))
	var sending, rest sync.WaitGroup
	for _, loop := range senders {
		sending.Go(func() { loop(alive) })
	}
	for _, loop := range receivers {
		rest.Go(func() { loop(receiving) })
	}
	sending.Wait()
	stop()
	rest.Wait()
}

// run makes a served run, whose first process has a fault. It returns how often that came to each step.
func (s *site) run(replay *store.Replay, f fault) map[string]int {
	var stop func()
	s.ctx, stop = context.WithCancel(s.t.Context())
	record := store.Run{Scope: scope, Dir: s.dir, Served: true, Buffers: true, Replay: replay, Started: time.Now(), Progress: store.Progress{State: store.Queued}}
	id := must(s.kept.StartRun(s.ctx, record))
	first := s.start(f)
	for began := time.Now(); !s.hasEnded(id); time.Sleep(time.Second) {
		if time.Since(began) > 5*time.Minute {
			s.t.Errorf("the run does not end: %+v, with %+v", must(s.kept.Run(s.ctx, id)).Progress, must(s.ldg.Txns(s.ctx, scope)))
			break
		}
	}
	if err := s.kept.UpdateRun(s.ctx, id, 0, (*store.Progress).End); err != nil {
		s.t.Error(err)
	}
	if f.kind == freeze { // what wakes late must change nothing
		time.Sleep(3 * batch.LeaseTime)
	}
	stop()
	s.running.Wait()
	return first.visits
}

// hasEnded is what control asks before it ends a run.
func (s *site) hasEnded(id int64) bool {
	record := must(s.kept.Run(s.ctx, id))
	if record.Outcome == store.Failed {
		s.t.Errorf("the run has failed: %s", record.Message)
		return true
	}
	if record.Outcome != "" {
		_ = s.ldg.CloseRun(s.ctx, id, false)
	}
	return record.Drained && len(must(s.ldg.Txns(s.ctx, scope))) == 0 && len(must(keyed.Deferred(s.ctx, s.ldg, scope))) == 0
}
