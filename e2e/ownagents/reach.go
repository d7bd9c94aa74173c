package ownagents

import (
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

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
