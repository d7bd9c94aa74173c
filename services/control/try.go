package control

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/wire"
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
	maxSample   = 64 << 20
	tryPatience = 30 * time.Second
)

type tryRequest struct {
	Draft     draft  `json:"draft"`
	Name      string `json:"name" maxLength:"255" doc:"The name of the sample's file."`
	Sample    []byte `json:"sample"`
	Collector string `json:"collector,omitempty" doc:"The agent that would collect it, if not the first."`
}

type tryResult struct {
	Balance   client.Sheet                `json:"balance"`
	Records   map[string][]client.Content `json:"records" doc:"The first that enter each agent."`
	Bytes     map[string]string           `json:"bytes" doc:"The start of what each forwarder would deliver."`
	Rejected  []client.Entry              `json:"rejected"`
	Events    []client.Event              `json:"events"`
	Cancelled string                      `json:"cancelled,omitempty"`
}

// try runs the sample as one batch of a workflow that has no state yet.
func (s *Service) try(ctx context.Context, request tryRequest) (tryResult, error) {
	opened, err := s.openDraft(ctx, request.Draft)
	if err != nil {
		return tryResult{}, err
	}
	w, release, err := s.loadDraft(ctx, &opened, request.Draft.Context)
	if err != nil {
		return tryResult{}, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, tryPatience)
	defer cancel()
	t := &trial{ctx: ctx, keys: map[trialKey]bool{}, tryResult: tryResult{
		Records: map[string][]client.Content{}, Bytes: map[string]string{}, Rejected: []client.Entry{}, Events: []client.Event{},
	}}
	if err := t.run(w, request); err != nil {
		return tryResult{}, conflict("the try has failed: %v", err)
	}
	return t.tryResult, nil
}

// trial is the [engine.Host] of a try, which keeps nothing but what is to be shown.
type trial struct {
	tryResult
	ctx  context.Context
	keys map[trialKey]bool
	json jsonl.Printer
}

type trialKey struct {
	agent string
	key   [16]byte
}

func (t *trial) run(w *workflow.Workflow, request tryRequest) error {
	agents := w.Plan.Outline()
	collector := slices.IndexFunc(agents, func(a plan.Outline) bool { return a.Collects && cmp.Or(request.Collector, a.Name) == a.Name })
	if collector < 0 {
		return errors.New("the workflow has no such collector to give a sample to")
	}
	sample, err := io.ReadAll(io.LimitReader(compression.Open(bytes.NewReader(request.Sample), w.Plan.Goal(agents[collector].Name)), maxSample+1))
	if len(sample) > maxSample {
		err = errors.New("the sample is larger than the limit of 64 MiB")
	}
	for _, table := range w.Tables {
		content, failure := table.Read(t.ctx)
		if failure == nil {
			failure = table.Load(content)
		}
		err = errors.Join(err, failure)
	}
	if err != nil {
		return err
	}
	w.Plan.ReplaceForwarders(func(name string) any { return trialForwarder{t, name} })
	pipeline, err := engine.NewTapped(w.Plan, t.see)
	if err != nil {
		return err
	}
	return errors.Join(t.runBatches(pipeline, engine.Job{
		Attempt: agent.Attempt{TxnID: 1, Number: 1}, Host: t, Collector: agents[collector].Name, Now: time.Now().UTC(), Debug: true,
		Source: agent.Source{Name: request.Name, Size: int64(len(sample)), Resumable: true}, Input: stream.New(bytes.NewReader(sample)),
	}), pipeline.Close())
}

// runBatches goes on after each hint to end the batch.
func (t *trial) runBatches(pipeline *engine.Pipeline, job engine.Job) error {
	total, agents := sums[string]{}, sums[string]{}
	for more := true; more; job.Attempt.TxnID++ {
		result, err := pipeline.Run(t.ctx, job)
		if err != nil {
			return err
		} else if result.Cancelled != nil {
			t.Cancelled = result.Cancelled.Error()
			break
		}
		total.add("", sum{Balance: result.Balance.Total})
		for _, line := range result.Balance.Agents {
			agents.add(line.Agent, sum{Balance: line.Balance})
		}
		job.Resume = result.Resume
		more = result.Hinted && !job.Input.Exhausted()
	}
	t.Balance = client.Sheet{Total: client.Balance(total[""].Balance), Agents: agentBalances(agents)}
	return nil
}

func (t *trial) see(agent string, r *udr.Record) {
	if len(t.Records[agent]) < maxTried {
		t.Records[agent] = append(t.Records[agent], contentOf(&t.json, r))
	}
}

func (t *trial) BeginBlock() error                         { return t.ctx.Err() }
func (*trial) EndBlocks() error                            { return nil }
func (*trial) StageChunk(batch.Chunk, []byte) (int, error) { return 0, nil }
func (*trial) State(_, _ string) (agent.State, error)      { return agent.State{}, nil }
func (*trial) Agree(_, offer string) (string, error)       { return offer, nil }

func (t *trial) ClaimKeys(keeper string, _ time.Duration, claims []agent.KeyClaim) error {
	for i, claim := range claims {
		claims[i].Verdict = agent.KeyNew
		if t.keys[trialKey{keeper, claim.Key}] {
			claims[i].Verdict = agent.KeySeen
		}
		t.keys[trialKey{keeper, claim.Key}] = true
	}
	return nil
}

func (t *trial) Keep(entry batch.Entry, content io.Reader) error {
	if len(t.Rejected) < maxTried {
		entry.Errors = slices.Clone(entry.Errors)
		for i, e := range entry.Errors { // they may point into the block
			entry.Errors[i] = udr.ErrorCode{Code: strings.Clone(e.Code), Message: strings.Clone(e.Message)}
		}
		t.Rejected = append(t.Rejected, wire.Entry(entry))
	}
	_, err := io.Copy(io.Discard, content)
	return err
}

func (t *trial) Tell(event batch.Event) {
	event.Message = strings.Clone(event.Message)
	if len(t.Events) < maxTried {
		t.Events = append(t.Events, wire.Event(event))
	}
}

// trialForwarder delivers nothing.
type trialForwarder struct {
	trial *trial
	name  string
}

func (trialForwarder) Consume(b agent.Batch, _ *udr.Record) error {
	b.Delivered(1)
	return nil
}

func (f trialForwarder) ConsumeBytes(b agent.Batch, data []byte, records int) error {
	f.trial.Bytes[f.name] += string(data[:min(len(data), maxShown-len(f.trial.Bytes[f.name]))])
	b.Delivered(records)
	return nil
}

func (trialForwarder) Stage(agent.Batch) ([]agent.Staged, error)    { return nil, nil }
func (trialForwarder) Discard(context.Context, agent.Attempt) error { return nil }

func (trialForwarder) Publish(context.Context, agent.Staged) (agent.Delivery, error) {
	return agent.Delivery{}, nil
}
