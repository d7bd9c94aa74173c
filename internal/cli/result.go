package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/internal/app"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/client"
)

// maxCodes is the most error codes that a result lists.
const maxCodes = 5

// result is what a run or a replay tells its user.
type result struct {
	client.Run

	*target
	json bool
	// title is the workflow's name, unless it is set.
	title string
	// endless means that being stopped is the way to end.
	endless bool
	// tried is what a run with --try would have delivered, and nil for any other.
	tried *string
	// idle is what to say if there was no batch.
	idle string
}

func newResult(t *target) *result {
	r := &result{target: t}
	t.command.Flags().BoolVar(&r.json, "json", false, "print the result as one JSON object")
	return r
}

func isDone(state client.State) bool { return state == client.Done || state == client.DoneWithWarnings }

// entryCounter is a server, or the ECS of a data folder.
type entryCounter interface {
	CountEntries(context.Context, client.EntryQuery) (map[string]int64, error)
}

// merge returns the last of some runs, with the time and the counts of all, and the
// gravest state.
func merge(runs []client.Run) client.Run {
	all := client.Run{State: client.Done, Started: time.Now().UTC(), Ended: time.Now().UTC()}
	if len(runs) > 0 {
		all = runs[len(runs)-1]
		all.State, all.Started = client.Done, runs[0].Started
	}
	all.Summary = client.Summary{Outputs: map[string]int64{}}
	var total batch.Balance
	for _, r := range runs {
		if all.State == client.Done || all.State == client.DoneWithWarnings && !isDone(r.State) {
			all.State, all.Message = r.State, r.Message
		}
		if r.Workflow != all.Workflow {
			all.Workflow = ""
		}
		all.Batches += r.Batches
		all.Cancelled += r.Cancelled
		total.Add(batch.Balance(r.Balance))
		for place, things := range r.Outputs {
			all.Outputs[place] += things
		}
	}
	all.Balance = client.Balance(total)
	return all
}

// of does work on the machine of the data folder, and prints how it went.
func (r *result) of(ctx context.Context, work func(*app.Machine) error) error {
	r.Run = merge(nil)
	var codes map[string]int64
	err := r.OnMachine(ctx, r.data, func(m *app.Machine) error {
		err := work(m)
		r.Run = merge(m.Runs)
		var readErr error
		codes, readErr = r.readECS(context.WithoutCancel(ctx), m.Control.ECS)
		return errors.Join(err, readErr)
	})
	return r.conclude(err, codes)
}

// conclude prints a run of this process, which has ended with err.
func (r *result) conclude(err error, codes map[string]int64) error {
	switch stopped := errors.Is(err, context.Canceled); {
	case stopped && r.endless:
		r.State, err = client.Done, nil
	case stopped:
		r.State, err = client.Stopped, errReported
	case err != nil && !r.json && r.Batches == 0:
		return err
	case err != nil:
		r.State, r.Message = client.Failed, err.Error()
	}
	if !r.json {
		r.Message = "" // the error says it
	}
	return errors.Join(err, r.write(codes))
}

// print prints a run of a server.
func (r *result) print(ctx context.Context, from entryCounter) error {
	codes, err := r.readECS(ctx, from)
	return errors.Join(err, r.write(codes))
}

// readECS counts the workflow's open entries by code, if the user is to hear of them.
func (r *result) readECS(ctx context.Context, from entryCounter) (map[string]int64, error) {
	if r.json || r.Errors+r.Cancelled == 0 {
		return nil, nil
	}
	query := client.EntryQuery{Selection: client.Selection{Place: client.Place{Workflow: r.Workflow, Context: r.Context}}}
	return from.CountEntries(ctx, query)
}

func (r *result) write(codes map[string]int64) error {
	if !isDone(r.State) || r.Batches > 0 {
		r.idle = ""
	}
	if r.json {
		fmt.Fprint(r.stderr, r.idle)
		return printJSON(r.stdout, r.Run)
	}
	_, err := fmt.Fprint(r.stdout, cmp.Or(r.idle, r.text(codes)))
	return err
}

func (r *result) text(codes map[string]int64) string {
	var text strings.Builder
	if r.tried != nil {
		text.WriteString(*r.tried)
	}
	title := cmp.Or(r.title, r.Workflow)
	took := "after " + r.Ended.Sub(r.Started).Round(time.Millisecond).String()
	if r.Version > 0 && r.title == "" {
		title += fmt.Sprintf("@%d, run %d", r.Version, r.ID)
	}
	if r.Ended.IsZero() {
		took = "since " + r.Started.Format(time.RFC3339)
	}
	fmt.Fprintf(&text, "%s: %s %s, %s\n\n", title, strings.ReplaceAll(string(r.State), "_", " "), took, count(r.Batches, "batch", "batches"))
	line := func(label string, n int64, always bool) {
		if always || n != 0 {
			fmt.Fprintf(&text, "  %-11s%13s\n", label, humanize.Comma(n))
		}
	}
	line("in", r.In, true)
	line("created", r.Created, false)
	line("resumed", max(r.Resumed-r.Deferred, 0), false)
	line("out", r.Out, true)
	line("filtered", r.Filtered, true)
	line("duplicates", r.Duplicates, true)
	line("errors", r.Errors, true)
	line("aggregated", r.Aggregated, false)
	line("deferred", max(r.Deferred-r.Resumed, 0), false)
	if next := r.whatNext() + r.whatWaits(codes); next != "" {
		text.WriteString("\n" + next)
	}
	return text.String()
}

func (r *result) whatNext() string {
	var text strings.Builder
	if r.Message != "" {
		text.WriteString(printableLines(r.Message) + "\n")
	}
	if r.Cancelled > 0 {
		fmt.Fprintf(&text, "Cancelled: %s, whose records are not counted above.\n", count(r.Cancelled, "batch", "batches"))
	}
	if r.tried != nil {
		return text.String() + "This was a try: nothing was written, moved or remembered.\n"
	}
	for _, place := range slices.Sorted(maps.Keys(r.Outputs)) {
		if filepath.IsAbs(place) {
			fmt.Fprintf(&text, "Output: %s in %s\n", count(r.Outputs[place], "file", "files"), printable(nearby(place)))
		} else {
			fmt.Fprintf(&text, "Output: %s to %s\n", count(r.Outputs[place], "delivery", "deliveries"), printable(place))
		}
	}
	if r.Held > 0 {
		fmt.Fprintf(&text, "Still open: %s, in aggregates or waiting for a file. See them with weir aggregates list%s\n", count(r.Held, "record", "records"), r.flag())
	}
	if r.State == client.Stopped && r.Version == 0 {
		text.WriteString("Nothing is lost: the same command goes on from here.\n")
	}
	return text.String()
}

func (r *result) whatWaits(entries map[string]int64) string {
	if len(entries) == 0 {
		return ""
	}
	codes := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(cmp.Compare(entries[b], entries[a]), cmp.Compare(a, b))
	})
	var counts []string
	for _, code := range codes[:min(len(codes), maxCodes)] {
		counts = append(counts, humanize.Comma(entries[code])+" "+printable(code))
	}
	if len(codes) > maxCodes {
		counts = append(counts, "and more")
	}
	flags := r.flag()
	if r.Context != batch.DefaultContext {
		flags += " --context " + shellWord(r.Context)
	}
	return fmt.Sprintf("Waiting in ECS: %s. See them, fix the cause, and replay them:\n  weir ecs list%s\n  weir ecs replay --code %s%[2]s\n",
		strings.Join(counts, ", "), flags, shellWord(codes[0]))
}
