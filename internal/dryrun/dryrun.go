// Package dryrun runs a workflow without effects, for weir run --try, weir test, weir diff and
// the console. It puts stand-ins in place of forwarders, and of collectors on request, and starts
// from empty state that it throws away. It must not know the services, or how a result is printed.
package dryrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

// Machine carries dry runs out. It keeps their state in their own folders, touches no source,
// tells nobody, and takes one source at a time.
type Machine interface {
	DryRun(ctx context.Context, r *Run) (Result, error)
}

// Run is one dry run of a workflow. The caller must close it.
type Run struct {
	Workflow *workflow.Workflow
	// Request is the real run that it stands for.
	Request store.Run
	// Dir holds its state and its output.
	Dir string
	// MaxRejects is how many of its ECS entries the result is to hold.
	MaxRejects int
	// The output goes to one of these two.
	Samples   *Samples
	Recording *Recording
}

// Result is what a [Machine] has seen of a dry run.
type Result struct {
	// Runs holds the run as it ended, unless it never began.
	Runs    []client.Run
	Rejects []client.Entry
	// Checksums holds those of the sources that were read, sorted.
	Checksums []uint64
	// Idle holds each collector's reason, in case it found nothing.
	Idle []string
}

// Sampled returns a dry run that keeps the start of what each forwarder is given.
func Sampled(w *workflow.Workflow, request store.Run) (*Run, error) {
	r, err := newRun(w, request)
	if err != nil {
		return nil, err
	}
	r.Samples = &Samples{ByForwarder: map[string][]byte{}}
	w.Plan.ReplaceForwarders(func(name string) any { return &sampler{samples: r.Samples, name: name} })
	return r, nil
}

// Recorded returns a dry run that keeps every record of the output. Its clock stands at now,
// so that two of them differ only by what was edited.
func Recorded(w *workflow.Workflow, contextName string, now time.Time) (*Run, error) {
	r, err := newRun(w, store.Run{Scope: batch.ScopeOf(w.Name, contextName), LogLevel: batch.MaxLogLevel})
	if err != nil {
		return nil, err
	}
	w.Plan.FixClock(now)
	r.Recording = record(w.Plan, r.Dir)
	return r, nil
}

func newRun(w *workflow.Workflow, request store.Run) (*Run, error) {
	dir, err := os.MkdirTemp("", "weir-dryrun-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for a dry run: %w", err)
	}
	return &Run{Workflow: w, Request: request, Dir: dir}, nil
}

// Close throws away the run's state and output.
func (r *Run) Close() { _ = os.RemoveAll(r.Dir) } // it is only temporary

// Complete carries the run out, and fails unless it comes to its end.
func (r *Run) Complete(ctx context.Context, on Machine) (Result, error) {
	result, err := on.DryRun(ctx, r)
	if errors.Is(err, context.Canceled) {
		return result, errors.New("stopped, with nothing changed")
	} else if err != nil {
		return result, err
	}
	if ended := result.Runs[0]; ended.State != client.Done && ended.State != client.DoneWithWarnings {
		return result, errors.New(ended.Message)
	}
	return result, nil
}

// Counts is the part of a run's balance that does not depend on timing.
type Counts struct {
	In         int64 `json:"in"`
	Created    int64 `json:"created"`
	Out        int64 `json:"out"`
	Filtered   int64 `json:"filtered"`
	Duplicates int64 `json:"duplicates"`
	Errors     int64 `json:"errors"`
	Aggregated int64 `json:"aggregated"`
	// Cancelled counts batches, whose records are in none of the others.
	Cancelled int64 `json:"cancelled"`
}

// Counts returns those of a run that is complete.
func (result Result) Counts() Counts {
	r := result.Runs[0]
	return Counts{r.In, r.Created, r.Out, r.Filtered, r.Duplicates, r.Errors, r.Aggregated, r.Cancelled}
}

// forwarder is the part that all stand-ins for forwarders share. It delivers nothing.
type forwarder struct{}

func (forwarder) Stage(agent.Batch) ([]agent.Staged, error)    { return nil, nil }
func (forwarder) Discard(context.Context, agent.Attempt) error { return nil }
func (forwarder) Publish(context.Context, agent.Staged) (agent.Delivery, error) {
	return agent.Delivery{}, nil
}

// appendUpTo appends as much of data as fits within a limit.
func appendUpTo(limit int, text, data []byte) []byte {
	return append(text, data[:min(len(data), limit-len(text))]...)
}

// sampleBytes is the most that a sample holds.
const sampleBytes = 16 << 10

// Samples is the start of what each forwarder would have delivered.
type Samples struct {
	mu sync.Mutex
	// ByForwarder may be read once the run has ended.
	ByForwarder map[string][]byte
}

// sampler is a forwarder that delivers to [Samples].
type sampler struct {
	forwarder
	samples *Samples
	name    string
	text    []byte
}

func (s *sampler) Prepare(agent.Batch) error {
	s.text = nil
	return nil
}

func (s *sampler) Consume(b agent.Batch, r *udr.Record) error {
	return s.ConsumeBytes(b, []byte(r.String()+"\n"), 1)
}

func (s *sampler) ConsumeBytes(b agent.Batch, data []byte, records int) error {
	s.text = appendUpTo(sampleBytes, s.text, data)
	b.Delivered(records)
	return nil
}

// Stage keeps the sample of the first batch that has one.
func (s *sampler) Stage(agent.Batch) ([]agent.Staged, error) {
	s.samples.mu.Lock()
	defer s.samples.mu.Unlock()
	if s.samples.ByForwarder[s.name] == nil && len(s.text) > 0 {
		s.samples.ByForwarder[s.name] = s.text
	}
	return nil, nil
}
