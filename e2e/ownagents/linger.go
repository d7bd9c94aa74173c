package ownagents

import (
	"context"
	"os"
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// linger starts a goroutine for each batch, which waits for a file and then panics.
type linger struct {
	Await  agent.Path `yaml:"await" shorthand:"true"`
	system agent.System
}

func (l *linger) Configure(c agent.Config) error {
	c.Output(agent.MainRoute, c.Input())
	l.system = c.System()
	return nil
}

func (l *linger) Prepare(b agent.Batch) error { return b.Go(l.wait) }

func (l *linger) wait(ctx context.Context) error {
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(string(l.Await)); err == nil {
			panic("the file has come")
		}
	}
	return l.system.Dispatch(context.WithoutCancel(ctx), agent.Event{Type: "linger", Text: "told to stop"})
}

func (*linger) Consume(b agent.Batch, r *udr.Record) error {
	b.Route(agent.Main, r)
	return nil
}
