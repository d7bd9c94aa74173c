package main

import (
	"fmt"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

type calibrate struct {
	Factor int64 `yaml:"factor" default:"1" doc:"The watt-hours in one pulse."`
	Limit  int64 `yaml:"limit" required:"true" doc:"The most watt-hours that a sound meter reports."`
}

var calibrateFactory = agent.Define("calibrate", func(c calibrate) calibrate { return c }).
	WithSummary("Turns pulses into watt-hours.")

func (calibrate) Configure(c agent.Config) error {
	c.Output(agent.MainRoute, udr.TypeFor[Reading]())
	return requireReadings(c)
}

func requireReadings(c agent.Config) error {
	if c.Input() != udr.TypeFor[Reading]() {
		return agent.Mistakef("", "expected Reading records, not %s", c.Input())
	}
	return nil
}

func (c calibrate) Consume(b agent.Batch, r *udr.Record) error {
	var reading Reading
	if err := r.Scan(&reading); err != nil {
		return err
	}
	if reading.Wh *= c.Factor; reading.Wh > c.Limit {
		b.Reject("TOO_HIGH", fmt.Sprintf("%d Wh is over the limit", reading.Wh))
		return nil
	}
	return route(b, reading)
}

func route[T any](b agent.Batch, value T) error {
	r := b.New(udr.TypeFor[T]())
	err := r.SetFrom(value)
	if err == nil {
		b.Route(agent.Main, r)
	}
	return err
}
