// Package filter is the agent that keeps the records for which a condition holds.
// The language of the condition belongs to internal/script.
package filter

import (
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/internal/script"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Settings configures the filter agent. A record for which the condition is false
// counts as filtered, and one on which it faults goes to ECS.
type Settings struct {
	Keep string `yaml:"keep" shorthand:"true" required:"true" doc:"A condition on the record's fields, such as billsec > 0."`
}

// Factory makes filter agents.
var Factory = agent.Define("filter", func(s Settings) *filter { return &filter{keep: s.Keep} }).
	WithSummary("Keeps the records that meet a condition.")

type filter struct {
	keep    string
	machine *script.Machine
}

// Configure compiles the condition, and passes the input type on.
func (f *filter) Configure(config agent.Config) error {
	if config.Input() == nil || config.Input().Kind() != udr.KindRecord {
		return agent.Mistakef("", "a filter takes records, but its input is raw bytes; put a decode agent before it")
	}
	program, err := config.Shared(func() (any, error) { return script.CompileFilter("keep", f.keep, config), nil })
	if err != nil {
		return err
	}
	f.machine, err = program.(*script.Program).Bind(config)
	return err
}

// TakesColumns implements [column.Consumer].
func (f *filter) TakesColumns(b agent.Batch) bool { return f.machine.TakesColumns(b) }

// ConsumeColumns implements [column.Consumer].
func (f *filter) ConsumeColumns(b column.Batch, in column.Block, out *column.Result) (taken bool, _ error) {
	return f.machine.ConsumeColumns(b, in, out)
}

// Consume routes r if the condition holds.
func (f *filter) Consume(b agent.Batch, r *udr.Record) error { return f.machine.Consume(b, r) }
