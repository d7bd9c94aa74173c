package dryrun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/audit"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/replay"
	"github.com/weir/weir/internal/ecs"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/parquettype"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

const (
	// maxTried is how many records, rejects and events a try shows at each place.
	maxTried = 20
	// maxSample is after decompression.
	maxSample  = 64 << 20
	tryTimeout = 30 * time.Second
)

// TryResult is what a try shows of each step.
type TryResult struct {
	Balance   client.Sheet                `json:"balance"`
	Records   map[string][]client.Content `json:"records" doc:"The first that enter each agent."`
	Bytes     map[string]string           `json:"bytes" doc:"The start of what each forwarder would deliver."`
	First     *client.Content             `json:"first,omitempty" doc:"The first record that was decoded."`
	Rejected  []client.Entry              `json:"rejected"`
	Events    []client.Event              `json:"events"`
	Cancelled string                      `json:"cancelled,omitempty"`
	// arrivals holds what has reached each agent on the output boundary, by its offset in the sample.
	arrivals map[string]map[int64][]arrival
}

// Try is the dry run of one sample, which is small enough to need no [Machine]: it goes straight
// through the engine, which can then show what enters each agent. An empty collector is the first.
func Try(ctx context.Context, w *workflow.Workflow, collector, name string, sample []byte) (*TryResult, error) {
	agents := w.Plan.Outline()
	i := slices.IndexFunc(agents, func(a plan.Outline) bool { return a.Collects && cmp.Or(collector, a.Name) == a.Name })
	if i < 0 {
		return nil, errors.New("the workflow has no such collector to give a sample to")
	}
	unwrapped := compression.Open(bytes.NewReader(sample), w.Plan.Goal(agents[i].Name))
	content, err := io.ReadAll(io.LimitReader(unwrapped, maxSample+1))
	if len(content) > maxSample {
		err = errors.New("the sample is larger than the limit of 64 MiB")
	}
	if err != nil {
		return nil, err
	}
	return tryJob(ctx, w, engine.Job{Collector: agents[i].Name, Source: agent.Source{Name: name, Resumable: true}}, content, parquettype.Of(unwrapped))
}

// TryEntry is the dry run of the replay of an undecoded record that has other bytes.
func TryEntry(ctx context.Context, w *workflow.Workflow, entry batch.Entry, content []byte) (*TryResult, error) {
	entry.Size = int64(len(content))
	header, err := replay.Header(entry)
	if err != nil {
		return nil, err
	}
	return tryJob(ctx, w, engine.Job{Kind: batch.KindReplay, Source: agent.Source{Name: entry.Source, Resumable: true}}, append(header, content...), nil)
}

func tryJob(ctx context.Context, w *workflow.Workflow, job engine.Job, content []byte, columns *parquettype.Column) (_ *TryResult, err error) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	for _, table := range w.Tables {
		err = errors.Join(err, loadTable(ctx, table))
	}
	if err != nil {
		return nil, err
	}
	t := &tryHost{Nowhere: engine.Nowhere{Context: ctx, Seen: map[string]bool{}}, TryResult: TryResult{
		Records: map[string][]client.Content{}, Bytes: map[string]string{}, Rejected: []client.Entry{}, Events: []client.Event{},
		arrivals: map[string]map[int64][]arrival{},
	}}
	for _, n := range w.Plan.Nodes {
		if n.Side == plan.OnBoundary {
			t.arrivals[n.Name] = map[int64][]arrival{}
		}
	}
	w.Plan.ReplaceForwarders(func(name string) any { return tryForwarder{bytes: t.Bytes, name: name} })
	pipeline, err := engine.NewTapped(w.Plan, t.see)
	if err != nil {
		return nil, err
	}
	job.Attempt = agent.Attempt{TxnID: 1, Number: 1}
	job.Host = t
	job.Now = time.Now().UTC()
	job.Debug = true
	job.Source.Size = int64(len(content))
	job.Input = stream.New(bytes.NewReader(content))
	job.Input.History.Columns = columns
	err = t.runBatches(pipeline, job)
	return &t.TryResult, errors.Join(err, pipeline.Close())
}

func loadTable(ctx context.Context, table workflow.Table) error {
	content, err := table.Read(ctx)
	if err != nil {
		return err
	}
	return table.Load(content)
}

// tryHost is the [engine.Host] of a try, which keeps nothing but what is to be shown.
type tryHost struct {
	TryResult
	engine.Nowhere
}

// runBatches goes on after each hint to end the batch.
func (t *tryHost) runBatches(pipeline *engine.Pipeline, job engine.Job) error {
	var total batch.Balance
	agents := map[string]batch.Balance{}
	for more := true; more; job.Attempt.TxnID++ {
		result, err := pipeline.Run(t.Context, job)
		if err != nil {
			return err
		} else if result.Cancelled != nil {
			t.Cancelled = result.Cancelled.Error()
			break
		}
		total.Add(result.Balance.Total)
		for _, line := range result.Balance.Agents {
			line.Add(agents[line.Agent])
			agents[line.Agent] = line.Balance
		}
		job.Resume = result.Resume
		more = result.Hinted && !job.Input.Exhausted()
	}
	t.Balance = client.Sheet{Total: client.Balance(total), Agents: []client.AgentBalance{}}
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		t.Balance.Agents = append(t.Balance.Agents, client.AgentBalance{Agent: name, Balance: client.Balance(agents[name])})
	}
	return nil
}

func (t *tryHost) see(agent string, r *udr.Record) {
	if byOffset := t.arrivals[agent]; byOffset != nil {
		byOffset[r.Origin.Offset] = append(byOffset[r.Origin.Offset], arrival{r.Origin, codec.Append(nil, r)})
	}
	if t.First == nil {
		t.First = new(ecs.ContentOf(r))
	}
	if len(t.Records[agent]) < maxTried {
		t.Records[agent] = append(t.Records[agent], ecs.ContentOf(r))
	}
}

func (t *tryHost) Keep(entry batch.Entry, content io.Reader) error {
	if len(t.Rejected) < maxTried {
		entry.Errors = slices.Clone(entry.Errors)
		for i, e := range entry.Errors { // they may point into the block
			entry.Errors[i] = udr.ErrorCode{Code: strings.Clone(e.Code), Message: strings.Clone(e.Message)}
		}
		t.Rejected = append(t.Rejected, ecs.Describe(entry))
	}
	return t.Nowhere.Keep(entry, content)
}

func (t *tryHost) Tell(event batch.Event) {
	event.Message = strings.Clone(event.Message)
	if len(t.Events) < maxTried {
		t.Events = append(t.Events, audit.DescribeEvent(event))
	}
}

// tryForwarder keeps the start of the bytes that it is given.
type tryForwarder struct {
	forwarder
	bytes map[string]string
	name  string
}

func (tryForwarder) Consume(b agent.Batch, _ *udr.Record) error {
	b.Delivered(1)
	return nil
}

func (f tryForwarder) ConsumeBytes(b agent.Batch, data []byte, records int) error {
	f.bytes[f.name] = string(appendUpTo(ecs.MaxShown, []byte(f.bytes[f.name]), data))
	b.Delivered(records)
	return nil
}
