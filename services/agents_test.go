package services_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// world is what lies outside weir: the sources, and billing.
type world struct {
	mu      sync.Mutex
	sources map[string]string
	// staged and published hold the records of each output, by the attempt that made it.
	staged, published map[string][]string
	// fixed means that a negative amount is no longer rejected.
	fixed bool
}

func (w *world) with(change func()) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	return nil
}

// inbox collects the sources of the world, and takes each away at its disposal.
type inbox struct{ *process }

func (c inbox) Folder() agent.Path { return "" }

func (c inbox) Scan(_ context.Context, marks []agent.Mark) (scan agent.Scan, _ error) {
	err := c.with(func() {
		for _, name := range slices.Sorted(maps.Keys(c.sources)) {
			if !slices.ContainsFunc(marks, func(m agent.Mark) bool { return m.Key == name }) {
				scan.Ready = append(scan.Ready, agent.Source{Key: name, Name: name, Size: int64(len(c.sources[name]))})
			}
		}
	})
	return scan, err
}

func (c inbox) Open(_ context.Context, s agent.Source) (io.ReadCloser, error) {
	var content string
	err := c.step("open", func() error { return c.with(func() { content = c.sources[s.Key] }) })
	return io.NopCloser(strings.NewReader(content)), err
}

func (c inbox) Dispose(_ context.Context, s agent.Source) error {
	return c.step("dispose", func() error { return c.with(func() { delete(c.sources, s.Key) }) })
}

// checker rejects a negative amount, and cancels the batch of a record named "cancel".
type checker struct {
	*process
	batching agent.Batching
}

func (c *checker) Configure(config agent.Config) (err error) {
	config.Output(agent.MainRoute, config.Input())
	c.batching, err = config.Batching()
	return err
}

func (c *checker) Consume(b agent.Batch, r *udr.Record) error {
	switch {
	case r.At(0).Text() == "cancel":
		c.batching.Cancel("as asked")
	case r.At(2).Int() < 0 && !c.fixed:
		b.Reject("NEGATIVE", "the amount is negative")
	default:
		b.Route(agent.Main, r)
	}
	return nil
}

// billing stages what it is given, and refuses to publish what the ledger does not have as committed.
type billing struct {
	*process
	name    string
	records []string
}

func (f *billing) Folder() agent.Path { return "/" }

func (f *billing) Configure(config agent.Config) error {
	f.name = config.Name()
	return nil
}

func (f *billing) Prepare(agent.Batch) error {
	f.records = nil
	return nil
}

func (f *billing) Consume(b agent.Batch, r *udr.Record) error {
	amount, _ := r.Type().Index("amount")
	f.records = append(f.records, fmt.Sprint(f.name, " ", r.At(0).Text(), " ", r.At(amount).Int()))
	b.Delivered(1)
	return nil
}

func (f *billing) outputOf(attempt agent.Attempt) string {
	return fmt.Sprint(attempt.TxnID, " ", attempt.Number, " ", f.name)
}

func (f *billing) Stage(b agent.Batch) ([]agent.Staged, error) {
	time.Sleep(time.Second) // so that batches overlap, and defer each other's duplicates
	name := f.outputOf(b.Attempt())
	err := f.step("stage", func() error { return f.with(func() { f.staged[name] = f.records }) })
	return []agent.Staged{{Note: []byte(name)}}, err
}

func (f *billing) Publish(ctx context.Context, s agent.Staged) (agent.Delivery, error) {
	name := string(s.Note)
	var attempt agent.Attempt
	_, _ = fmt.Sscan(name, &attempt.TxnID, &attempt.Number)
	if txn, err := f.ldg.Txn(ctx, attempt.TxnID); err == nil && (txn.State == ledger.Open || txn.Attempt != attempt) {
		f.t.Errorf("%s is published, but the ledger has %+v as %s", name, txn.Attempt, txn.State)
	}
	return agent.Delivery{Location: "/" + name, SHA256: "0"}, f.step("publish", func() error {
		return f.with(func() {
			if records, waits := f.staged[name]; waits {
				f.published[name] = records
				delete(f.staged, name)
			}
		})
	})
}

func (f *billing) Discard(_ context.Context, lost agent.Attempt) error {
	return f.step("discard", func() error { return f.with(func() { delete(f.staged, f.outputOf(lost)) }) })
}
