package ownagents

import (
	"os"
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// gate holds up the records of one account, so that a test decides when a batch goes on.
type gate struct {
	Account string     `yaml:"account" required:"true"`
	Touch   agent.Path `yaml:"touch" doc:"A file to make when such a record arrives."`
	Await   agent.Path `yaml:"await" required:"true" doc:"The file that lets it go on."`
	Cancel  bool       `yaml:"cancel" doc:"Cancel the batch then."`

	batching agent.Batching
}

func (g *gate) Configure(c agent.Config) (err error) {
	c.Output(agent.MainRoute, c.Input())
	if g.Cancel {
		g.batching, err = c.Batching()
	}
	return err
}

func (g *gate) Consume(b agent.Batch, r *udr.Record) error {
	account, err := r.Get("accountcode")
	b.Route(agent.Main, r)
	if err != nil || account.Text() != g.Account {
		return err
	}
	if g.Touch != "" {
		if err := os.WriteFile(string(g.Touch), nil, 0o666); err != nil {
			return err
		}
	}
	for ; b.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(string(g.Await)); err == nil {
			break
		}
	}
	if g.Cancel {
		g.batching.Cancel("the gate says so")
	}
	return nil
}
