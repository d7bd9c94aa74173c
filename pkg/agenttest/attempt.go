package agenttest

import (
	"bytes"
	"cmp"
	"io"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const txnID = 1

// now is the time of every batch, and so late that no record lies in its future.
var now = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

// attempt is one try at the batch, from empty state. It implements [engine.Host].
type attempt struct {
	engine.Nowhere
	result *Result
	staged []batch.Staged
	chunks [][]byte
}

// try runs the batch up to its commit.
func (p *process) try(m mishap) (*attempt, Result, error) {
	p.attempts++
	p.mishap, p.result = m, Result{Records: map[string][]*udr.Record{}, Bytes: map[string][]byte{}}
	a := &attempt{Nowhere: engine.Nowhere{Context: p.ctx, Seen: map[string]bool{}}, result: &p.result}
	job := engine.Job{
		Attempt: agent.Attempt{TxnID: txnID, Number: p.attempts}, Host: a, Now: now, Debug: true,
		Collector: sourceName, Source: agent.Source{Key: "test", Name: "test", Resumable: true}, Input: stream.New(bytes.NewReader(p.Bytes)),
	}
	err := a.run(p, job)
	if _, aggregates := p.value.(agent.Aggregator); aggregates && err == nil && p.result.Cancelled == "" {
		job.Attempt.TxnID = txnID + 1
		job.Collector = p.Factory.Kind()
		job.Kind = batch.KindFlush
		job.Until = now.AddDate(100, 0, 0)
		job.Input = stream.New(compression.NewReader(keyed.Compression, bytes.NewReader(bytes.Join(a.chunks, nil))))
		err = a.run(p, job)
	}
	return a, p.result, err
}

func (a *attempt) run(p *process, job engine.Job) error {
	outcome, err := p.pipeline.Run(p.ctx, job)
	if outcome.Cancelled != nil {
		*a.result = Result{Cancelled: outcome.Cancelled.Reason}
		return err
	}
	total := outcome.Balance.Total
	a.result.Filtered += total.Filtered
	a.result.Duplicates += total.Duplicates
	a.result.Deferred += total.Deferred
	a.staged = append(a.staged, outcome.Staged...)
	return cmp.Or(err, outcome.Balance.Check())
}

func (a *attempt) Tell(event batch.Event) {
	a.result.Events = append(a.result.Events, event.Message)
}

func (a *attempt) Keep(entry batch.Entry, content io.Reader) error {
	if n := len(entry.Errors); n > 0 {
		a.result.Rejects = append(a.result.Rejects, entry.Errors[n-1])
	}
	return a.Nowhere.Keep(entry, content)
}

func (a *attempt) StageChunk(_ batch.Chunk, data []byte) (part int, _ error) {
	a.chunks = append(a.chunks, data)
	return len(a.chunks) - 1, nil
}
