package engine

import (
	"errors"
	"io"
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Witness is a stand-in for a forwarder that is shown the record which each write to it stands for.
type Witness interface {
	Witness(r *udr.Record)
}

// Delivers returns the type of each forwarder's records, before any encoding. A forwarder
// of a collector's own bytes has none.
func (p *Plan) Delivers() map[string]*udr.Type {
	types := map[string]*udr.Type{}
	for _, n := range p.nodes {
		switch {
		case !delivers(n.first):
		case n.input != udr.BytesType:
			types[n.Name] = n.input
		case n.from[0].input != nil && n.from[0].input != udr.BytesType:
			types[n.Name] = n.from[0].input
		}
	}
	return types
}

// ReplaceCollectors puts standIn's collectors in the place of all collectors and listeners.
func (p *Plan) ReplaceCollectors(standIn func(name string) agent.Collector) (err error) {
	p.listens = false
	for _, n := range p.nodes {
		if !collects(n.first) {
			continue
		}
		if closer, closes := n.first.(io.Closer); closes {
			err = errors.Join(err, closer.Close())
		}
		n.first = standIn(n.Name)
	}
	p.tellGoals()
	return err
}

// FixClock makes now the time of every batch.
func (p *Plan) FixClock(now time.Time) { p.clock = now }
