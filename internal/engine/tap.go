package engine

import (
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// NewTappedPipeline returns a pipeline that shows each record to see as it enters an agent.
// The plan then holds nothing back for a later batch's file, and is of use only for a try.
func (p *Plan) NewTappedPipeline(see func(agent string, r *udr.Record)) (*Pipeline, error) {
	for _, n := range p.nodes {
		n.Roll = nil
	}
	pipeline, err := p.NewPipeline()
	if err != nil {
		return nil, err
	}
	for _, s := range pipeline.steps {
		if s.consumer != nil {
			s.consumer = tap{s.consumer, func(r *udr.Record) { see(s.node.Name, r) }}
		}
	}
	return pipeline, nil
}

type tap struct {
	next agent.Consumer
	see  func(*udr.Record)
}

func (t tap) Consume(b agent.Batch, r *udr.Record) error {
	t.see(r)
	return t.next.Consume(b, r)
}
