// Package script is the agent that runs a script on each record. It reads the
// file; the language belongs to internal/script.
package script

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/internal/script"
	"github.com/weir/weir/internal/script/imports"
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
	// misprices means that it would take the difference in an adjustment for a total.
	misprices bool
}

// compiled is what all the values of an agent share.
type compiled struct {
	*script.Program
	misprices bool
}

// nonlinear finds the calls whose price of a difference is not the difference of their prices.
var nonlinear = regexp.MustCompile(`(\.graduated|\.volume|\bpackagePrice|\bclampCharge)\s*\(`)

// Configure compiles the script, and declares the routes and metrics that it uses.
// BorrowsTypes implements [plan.TypeBorrower].
func (*runner) BorrowsTypes() {}

func (r *runner) Configure(config agent.Config) error {
	if config.Input() == nil || config.Input().Kind() != udr.KindRecord {
		return agent.Mistakef("", "a script takes records, but its input is raw bytes; put a decode agent before it")
	}
	shared, err := config.Shared(func() (any, error) {
		text, err := os.ReadFile(r.file)
		if err != nil {
			return nil, fmt.Errorf("cannot read the script: %w", err)
		}
		whole := string(text) + imports.Text(r.file)
		return compiled{script.Compile(r.file, string(text), config), nonlinear.MatchString(whole) && !strings.Contains(whole, ".adjustment")}, nil
	})
	if err != nil {
		return agent.Mistakef("file", "%v", err)
	}
	program := shared.(compiled)
	r.misprices = program.misprices
	r.Machine, err = program.Bind(config)
	return err
}

// ConsumeColumns implements [column.Consumer].
func (r *runner) ConsumeColumns(b column.Batch, in column.Block, out *column.Result) (taken bool, _ error) {
	if r.misprices && slices.ContainsFunc(in.Rows, func(row int32) bool { return isDifference(in.Origins[row].Source) }) {
		return false, nil
	}
	return r.Machine.ConsumeColumns(b, in, out)
}

func isDifference(source string) bool {
	return strings.HasSuffix(source, batch.AdjustmentMark) || strings.HasSuffix(source, batch.ShiftMark)
}

func (r *runner) Consume(b agent.Batch, record *udr.Record) error {
	if !r.misprices || b.Forced() {
		return r.Machine.Consume(b, record)
	}
	const fault = "this holds only the difference to %s, which has no price in tiers, packages or caps; %s, or read the field adjustment"
	switch source := record.Origin.Source; {
	case strings.HasSuffix(source, batch.AdjustmentMark):
		b.Reject("ADJUSTMENT", fmt.Sprintf(fault, "an aggregate's total", "price the total in the aggregate's own script"))
	case strings.HasSuffix(source, batch.ShiftMark):
		b.Reject("ADJUSTMENT", fmt.Sprintf(fault, "an allowance's excess", "sum the excess in an aggregate and price its total"))
	default:
		return r.Machine.Consume(b, record)
	}
	return nil
}
