package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/pkg/client"
)

const followInterval = 250 * time.Millisecond

func (p *program) eventsCommand() *cobra.Command {
	command := &cobra.Command{Use: "events", Short: "Print what has happened, or follow it", Args: cobra.NoArgs}
	var query client.EventQuery
	placeFlags(command, &query.Place)
	command.Flags().StringArrayVar(&query.Types, "type", nil, "only those of this `type`; may be repeated")
	command.Flags().StringVar(&query.Level, "level", "", "only those of this `level` or above: debug, info, warning or error")
	command.Flags().Int64Var(&query.After, "after", 0, "only those after the event with this `ID`")
	follow := command.Flags().Bool("follow", false, "go on printing events as they come, until Ctrl-C")
	events := newListing(p, command, "", "There are no such events.", func(e client.Event) []any {
		who := cmp.Or(e.User, e.Agent, e.Type)
		return []any{fmt.Sprintf("%d  %s  %s  %s", e.ID, e.Time.Format(time.RFC3339), cmp.Or(e.Workflow, "-"), describeEvent(e.Level, who, e.Message))}
	})
	command.AddCommand(p.eventsSendCommand())
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		if !*follow {
			return events.print(c.Events(ctx, query))
		}
		for events.ifNone = ""; ctx.Err() == nil; _ = retry.Sleep(ctx, followInterval) {
			err := events.print(watchEach(c.Events(ctx, query), func(e client.Event) { query.After = e.ID }))
			if err != nil && !isTransient(err) && ctx.Err() == nil {
				return err
			}
		}
		return nil
	})
}

func (p *program) eventsSendCommand() *cobra.Command {
	command := &cobra.Command{Use: "send TYPE MESSAGE...", Short: "Record an event of your own", Args: cobra.MinimumNArgs(2)}
	var event client.OwnEvent
	command.Flags().StringVar(&event.Level, "level", "", "debug, info, warning or error (default info)")
	command.Flags().StringVar(&event.Workflow, "workflow", "", "the `name` of the workflow that it concerns")
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, args []string) error {
		event.Type, event.Message = args[0], strings.Join(args[1:], " ")
		return c.SendEvent(ctx, event)
	})
}

func (p *program) debugCommand() *cobra.Command {
	command := &cobra.Command{Use: "debug WORKFLOW on|off", Short: "Switch a workflow's debug events, also while it runs", Args: cobra.ExactArgs(2)}
	return p.onEither(command).do(func(ctx context.Context, c *client.Client, args []string) error {
		if args[1] != "on" && args[1] != "off" {
			return misuse{fmt.Errorf("expected on or off, not %q", args[1])}
		}
		return p.say(c.SetDebug(ctx, args[0], args[1] == "on"), "Debug is %s for %s, from its next batch on.", args[1], args[0])
	})
}

// screen is the [app.Display] of a command. It shows events as they come and, on a terminal, a progress bar below them.
type screen struct {
	stderr   io.Writer
	terminal bool

	mu             sync.Mutex
	bar            *progressbar.ProgressBar
	expected, read int64
}

func newScreen(stderr io.Writer) *screen {
	file, isFile := stderr.(*os.File)
	return &screen{stderr: stderr, terminal: isFile && term.IsTerminal(int(file.Fd()))}
}

// Expect adds bytes that are to be read.
func (s *screen) Expect(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected += bytes
}

// Advance adds bytes that have been read. A bar that fails to draw is no reason to stop.
func (s *screen) Advance(bytes int64) {
	if !s.terminal {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.read += bytes
	if s.read >= s.expected {
		s.clearLocked()
		return
	}
	if s.bar == nil {
		s.bar = progressbar.NewOptions64(s.expected,
			progressbar.OptionSetWriter(s.stderr), progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
			progressbar.OptionSetPredictTime(true), progressbar.OptionSetWidth(24),
			progressbar.OptionThrottle(100*time.Millisecond))
	}
	if s.bar.GetMax64() != s.expected {
		s.bar.ChangeMax64(s.expected)
	}
	_ = s.bar.Set64(s.read)
}

// Clear takes the bar away until there is more to read.
func (s *screen) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clearLocked()
}

func (s *screen) clearLocked() {
	if s.bar != nil {
		_ = s.bar.Clear()
	}
	s.bar = nil
	s.expected = 0
	s.read = 0
}

func (s *screen) Show(event batch.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		_ = s.bar.Clear()
	}
	fmt.Fprintln(s.stderr, describeEvent(string(event.Level), event.Agent, event.Message))
}

func describeEvent(level, agent, message string) string {
	return printable(fmt.Sprintf("%s: %s: %s", level, agent, message))
}

func (s *screen) ConsoleAt(url string) {
	fmt.Fprintf(s.stderr, "The console is at %s\n", url)
}
