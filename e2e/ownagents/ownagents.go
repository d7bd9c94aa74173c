// Package ownagents holds the agents that tests add to weir, as an outsider would.
package ownagents

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// All holds what they add.
var All = []agent.Extension{
	agent.Define("ticker", func(struct{}) ticker { return ticker{} }),
	agent.Define("gate", func(g gate) *gate { return &g }),
	agent.Define("reach", func(r reach) *reach { return &r }),
	agent.Define("linger", func(l linger) *linger { return &l }),
	trips, agent.DefineFunction("toll", toll),
}

// ticker is an outsider's collector. It has one source, and cannot go on from its middle.
type ticker struct{}

const ticks = "id\na\nb\nc\n"

func (ticker) Scan(_ context.Context, marks []agent.Mark) (agent.Scan, error) {
	if len(marks) > 0 {
		return agent.Scan{Idle: "the tape has been read"}, nil
	}
	return agent.Scan{Ready: []agent.Source{{Key: "tape", Name: "tape", Size: int64(len(ticks))}}}, nil
}

func (ticker) Open(context.Context, agent.Source) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(ticks)), nil
}

func (ticker) Dispose(context.Context, agent.Source) error { return nil }

// reach tells, for each batch, which profile a connection's name stands for.
type reach struct {
	Name    string `yaml:"connection" shorthand:"true"`
	profile string
}

func (r *reach) Configure(c agent.Config) error {
	c.Output(agent.MainRoute, c.Input())
	connection, err := c.System().Connection(r.Name)
	r.profile = connection.Name
	return err
}

func (r *reach) Prepare(b agent.Batch) error {
	b.Message("reach", r.Name+" is "+r.profile)
	return nil
}

func (*reach) Consume(b agent.Batch, record *udr.Record) error {
	b.Route(agent.Main, record)
	return nil
}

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
