package agenttest

import (
	"context"
	"errors"
	"io"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const sourceName = "test-source"

// mishap is what befalls an attempt, upstream of the agent.
type mishap int

const (
	noMishap mishap = iota
	failedPrepare
	cancelledAtEnd
)

var errUpstream = errors.New("an agent upstream has failed")

// source stands where the collector would. The engine calls none of a collector's own methods.
type source struct {
	agent.Collector
	mishap *mishap
}

type endlessSource struct{ source }

func (endlessSource) Streams() {}

func (p *process) newSource() any {
	if p.Realtime {
		return endlessSource{source{mishap: &p.mishap}}
	}
	return source{mishap: &p.mishap}
}

func (s source) Prepare(agent.Batch) error {
	if *s.mishap == failedPrepare {
		return errUpstream
	}
	return nil
}

func (s source) Finish(b agent.Batch) error {
	if *s.mishap == cancelledAtEnd {
		b.Reject("TEST", "the batch is cancelled upstream")
	}
	return nil
}

// decoder yields copies of some records, as if each were a line.
type decoder []*udr.Record

func (d decoder) Configure(c agent.Config) error {
	c.Output(agent.MainRoute, d[0].Type())
	return nil
}

func (d decoder) Decode(agent.Stream, []byte) agent.RecordReader { return &reader{records: d} }

type reader struct {
	records []*udr.Record
	read    int
}

func (*reader) Resume() []byte { return nil }

func (r *reader) Read(records agent.Allocator) (*udr.Record, error) {
	if r.read == len(r.records) {
		return nil, io.EOF
	}
	next := records.New(r.records[0].Type())
	next.CopyFrom(r.records[r.read])
	r.read++
	next.Origin = udr.Origin{Line: int64(r.read), Offset: int64(r.read - 1)}
	return next, nil
}

// catcher is a forwarder that keeps what one route carries.
type catcher struct {
	route  string
	result *Result
}

func (c catcher) Consume(b agent.Batch, r *udr.Record) error {
	c.result.Records[c.route] = append(c.result.Records[c.route], r.Clone())
	b.Delivered(1)
	return nil
}

func (c catcher) ConsumeBytes(b agent.Batch, data []byte, records int) error {
	c.result.Bytes[c.route] = append(c.result.Bytes[c.route], data...)
	b.Delivered(records)
	return nil
}

func (catcher) Stage(agent.Batch) ([]agent.Staged, error)    { return nil, nil }
func (catcher) Discard(context.Context, agent.Attempt) error { return nil }

func (catcher) Publish(context.Context, agent.Staged) (agent.Delivery, error) {
	return agent.Delivery{}, nil
}
