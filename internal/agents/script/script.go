// Package script is the agent that runs a script on each record. It reads the
// file; the language belongs to internal/script.
package script

import (
	"fmt"
	"os"

	"github.com/weir/weir/internal/script"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Settings configures the script agent, which changes, creates, routes, rejects
// and filters records as a script says.
type Settings struct {
	File agent.Path `yaml:"file" shorthand:"true" required:"true" doc:"The script, which defines func consume."`
}

// Factory makes script agents.
var Factory = agent.Define("script", func(s Settings) *runner { return &runner{file: string(s.File)} }).
	WithSummary("Runs a script on each record.")

// runner has every phase of its machine.
type runner struct {
	*script.Machine
	file string
}

// Configure compiles the script, and declares the routes and metrics that it uses.
func (r *runner) Configure(config agent.Config) error {
	if config.Input() == nil || config.Input().Kind() != udr.KindRecord {
		return agent.Mistakef("", "a script takes records, but its input is raw bytes; put a decode agent before it")
	}
	program, err := config.Shared(func() (any, error) {
		text, err := os.ReadFile(r.file)
		if err != nil {
			return nil, fmt.Errorf("cannot read the script: %w", err)
		}
		return script.Compile(r.file, string(text), config), nil
	})
	if err != nil {
		return agent.Mistakef("file", "%v", err)
	}
	r.Machine, err = program.(*script.Program).Bind(config)
	return err
}
