package plan

import (
	"errors"
	"io"
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Observer is a stand-in for a forwarder that is shown the record which each write to it stands for.
type Observer interface {
	Observe(r *udr.Record)
}

// Delivers returns the type of each forwarder's records, before any encoding. A forwarder
// of a collector's own bytes has none.
func (p *Plan) Delivers() map[string]*udr.Type {
	types := map[string]*udr.Type{}
	for _, n := range p.Nodes {
		switch {
		case !Delivers(n.First):
		case n.Input != udr.BytesType:
			types[n.Name] = n.Input
		case n.From[0].Input != nil && n.From[0].Input != udr.BytesType:
			types[n.Name] = n.From[0].Input
		}
	}
	return types
}

// ReplaceCollectors puts standIn's collectors in the place of all collectors and listeners.
func (p *Plan) ReplaceCollectors(standIn func(name string) agent.Collector) (err error) {
	p.listens = false
	for _, n := range p.Nodes {
		if !Collects(n.First) {
			continue
		}
		if closer, closes := n.First.(io.Closer); closes {
			err = errors.Join(err, closer.Close())
		}
		n.First = standIn(n.Name)
	}
	p.tellGoals()
	return err
}

// FixClock makes now the time of every batch.
func (p *Plan) FixClock(now time.Time) { p.clock = now }

// ReplaceForwarders makes later pipelines use standIn's agents instead of the real forwarders.
func (p *Plan) ReplaceForwarders(standIn func(name string) any) { p.standIn = standIn }

// Clock returns what FixClock was given, or zero.
func (p *Plan) Clock() time.Time { return p.clock }
