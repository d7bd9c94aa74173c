package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/app"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

func dataFlag(command *cobra.Command, dir *string) {
	command.Flags().StringVar(dir, "data", app.DefaultDataDir, "the `folder` in which weir remembers what it has done")
}

// varFlags holds the --var flags.
type varFlags map[string]client.Var

func varFlag(command *cobra.Command) varFlags {
	vars := varFlags{}
	command.Flags().Var(vars, "var", "set a variable of the workflow; a path is relative to the shell")
	return vars
}

func (v varFlags) Type() string { return "NAME=VALUE" }

func (v varFlags) String() string { return "" }

func (v varFlags) Set(assignment string) error {
	name, value, isAssignment := strings.Cut(assignment, "=")
	if !isAssignment || name == "" {
		return fmt.Errorf("expected %s", v.Type())
	}
	v[name] = client.Var{Value: value}
	if filepath.IsAbs(value) {
		return nil
	}
	here, err := os.Getwd()
	v[name] = client.Var{Value: value, Base: here}
	return err
}

func contextFlag(command *cobra.Command, name *string) {
	command.Flags().StringVar(name, "context", "", "the `name` of a context of the system file")
}

// placeFlags gives a command the flags that choose things by where and when they came about.
func placeFlags(command *cobra.Command, p *client.Place) {
	flags := command.Flags()
	flags.StringVar(&p.Workflow, "workflow", "", "only those of the workflow with this `name`")
	flags.StringVar(&p.Context, "context", "", "only those of the context with this `name`")
	flags.Int64Var(&p.Run, "run", 0, "only those of the run with this `ID`")
	flags.Func("from", "only those from this `time` on: 2026-03-26, 2026-03-26T14:30 in UTC, or an age such as 12h", timeFlag(&p.From, false))
	flags.Func("to", "only those before this `time`; a date includes its day", timeFlag(&p.To, true))
}

func timeFlag(moment *time.Time, isEnd bool) func(string) error {
	return func(text string) (err error) {
		*moment, err = parseTime(text, "", isEnd)
		return err
	}
}

// parseTime reads a time or an age. At the end of a span, a date includes its day.
func parseTime(text, timezone string, isEnd bool) (time.Time, error) {
	if age, err := config.ParseDuration(text); err == nil {
		return time.Now().Add(-age), nil
	}
	parser, err := scalar.NewParser(format.ReadOptions{Timezone: timezone})
	if err != nil {
		return time.Time{}, err
	}
	value, err := parser.Parse(udr.TimeType, text)
	if isEnd {
		value, err = parser.ParseEnd(text)
	}
	if err != nil {
		return time.Time{}, errors.New("expected a time such as 2026-03-26 or 2026-03-26T14:30, or an age such as 12h or 7d")
	}
	return value.Time(), nil
}

func parseIDs(what string, texts []string) ([]int64, error) {
	ids := make([]int64, len(texts))
	for i, text := range texts {
		var err error
		if ids[i], err = strconv.ParseInt(text, 10, 64); err != nil {
			return nil, misuse{fmt.Errorf("the ID of %s is a number, not %q", what, text)}
		}
	}
	return ids, nil
}

// withID is the work of a command whose one argument is an ID.
func withID(what string, work func(context.Context, *client.Client, int64) error) func(context.Context, *client.Client, []string) error {
	return func(ctx context.Context, c *client.Client, args []string) error {
		ids, err := parseIDs(what, args)
		if err != nil {
			return err
		}
		return work(ctx, c, ids[0])
	}
}

// oneArgument is cobra.ExactArgs(1) with a message that names the argument.
func oneArgument(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("expected one argument, %s, but got %d", what, len(args))
		}
		return nil
	}
}

// sourceName returns a source as weir names it: a path is absolute, and a URL or a bare name stays as it is.
func sourceName(given string) string {
	if !strings.Contains(given, "/") || strings.Contains(given, "://") {
		return given
	}
	path, _ := filepath.Abs(given) // or else it matches nothing, which is refused
	return path
}
