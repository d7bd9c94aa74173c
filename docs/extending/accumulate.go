package main

import (
	"iter"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Running is a reading, with what its meter has counted so far in the batch.
type Running struct {
	Reading Reading
	SoFar   int64
}

type accumulate struct{}

var accumulateFactory = agent.Define("accumulate", func(a accumulate) accumulate { return a })

func (accumulate) Configure(c agent.Config) error {
	c.Output(agent.MainRoute, udr.TypeFor[Running]())
	return requireReadings(c)
}

func (accumulate) Execute(b agent.Batch, input iter.Seq[*udr.Record]) error {
	totals := map[string]int64{}
	for r := range input {
		var reading Reading
		if err := r.Scan(&reading); err != nil {
			return err
		}
		totals[reading.Meter()] += reading.Wh
		if err := route(b, Running{reading, totals[reading.Meter()]}); err != nil {
			return err
		}
	}
	return nil
}
