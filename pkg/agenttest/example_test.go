package agenttest_test

import (
	"context"
	"fmt"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/agenttest"
	"github.com/weir/weir/pkg/udr"
)

type Call struct{ Seconds int64 }

func calls(seconds ...int64) (records []*udr.Record) {
	for _, n := range seconds {
		call, _ := udr.ValueOf(Call{n})
		records = append(records, call.Record())
	}
	return records
}

// sampler keeps one record in every few.
type sampler struct {
	Every int `yaml:"every" shorthand:"true" default:"10" doc:"Keep one record in this many."`
	seen  int
}

func (s *sampler) Prepare(agent.Batch) error {
	s.seen = 0
	return nil
}

func (s *sampler) Consume(b agent.Batch, r *udr.Record) error {
	s.seen++
	if s.seen%s.Every == 0 {
		b.Route(agent.Main, r)
	}
	return nil
}

func ExampleRun() {
	result, err := agenttest.Run(context.Background(), agenttest.Case{
		Factory:  agent.Define("sample", func(s sampler) *sampler { return &s }),
		Settings: "every: 2",
		Records:  calls(10, 20, 30),
	})
	fmt.Println(result.Records[agent.MainRoute], result.Filtered, err)
	// Output: [Call{seconds: 20}] 2 <nil>
}
