package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/services/control"
)

// maxCodes is the most error codes that a result spells out.
const maxCodes = 5

// result is what a run or a replay tells its user.
type result struct {
	State   string `json:"state"`
	Message string `json:"message,omitempty"`
	control.Summary

	app     *app
	title   string
	data    string // as the user spelled it
	json    bool
	started time.Time
	// endless means that being stopped is the way to end.
	endless bool
	trial   *trial

	scope ledger.Scope
	// idle is what to say if there was no batch.
	idle string
	// codes counts the scope's open ECS entries.
	codes map[string]int64
}

func (a *app) newResult(title, data string, json bool) *result {
	return &result{app: a, title: title, data: data, json: json, started: time.Now()}
}

// of does work on the machine of a data folder, and prints how it went.
func (r *result) of(ctx context.Context, data string, work func(*machine) error) error {
	screen := r.app.newScreen()
	m, err := openMachine(ctx, data, screen)
	if err == nil {
		if err = work(m); r.Errors+r.Cancelled > 0 && !r.json {
			err = errors.Join(err, r.readECS(context.WithoutCancel(ctx), m.store))
		}
		err = errors.Join(err, m.Close())
	}
	screen.clear()
	if r.endless && errors.Is(err, context.Canceled) {
		err = nil
	}
	r.State, r.Message = control.StateAfter(err)
	if r.State == control.Stopped {
		err = errReported
	}
	if r.json {
		fmt.Fprint(r.app.stderr, r.whyIdle())
		return errors.Join(err, printJSON(r.app.stdout, r))
	}
	if r.State != control.Failed || r.Batches > 0 {
		_, printErr := fmt.Fprint(r.app.stdout, r.text())
		err = errors.Join(err, printErr)
	}
	return err
}

func (r *result) readECS(ctx context.Context, from store.ECS) error {
	r.codes = map[string]int64{}
	for entry, err := range from.Entries(ctx, store.Filter{Scope: r.scope, Kinds: store.ErrorKinds}) {
		if err != nil {
			return err
		}
		r.codes[entry.Cause().Code]++
		if r.trial != nil {
			r.trial.addEntry(entry)
		}
	}
	return nil
}

func (r *result) text() string {
	if why := r.whyIdle(); why != "" {
		return why
	}
	var text strings.Builder
	if r.trial != nil {
		text.WriteString(r.trial.text())
	}
	fmt.Fprintf(&text, "%s: %s after %s, %s\n\n", r.title, r.State,
		time.Since(r.started).Round(time.Millisecond), count(r.Batches, "batch", "batches"))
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
	line("deferred", max(r.Deferred-r.Resumed, 0), false)
	if next := r.whatNext(); next != "" {
		text.WriteString("\n" + next)
	}
	return text.String()
}

// whyIdle explains a run that found nothing to read.
func (r *result) whyIdle() string {
	if r.State != control.Done || r.Batches > 0 {
		return ""
	}
	return r.idle
}

func (r *result) whatNext() string {
	var text strings.Builder
	if r.Cancelled > 0 {
		fmt.Fprintf(&text, "Cancelled: %s, whose records are not counted above.\n", count(r.Cancelled, "batch", "batches"))
	}
	if r.trial != nil {
		return text.String() + "This was a try: nothing was written, moved or remembered.\n"
	}
	for _, place := range slices.Sorted(maps.Keys(r.Outputs)) {
		fmt.Fprintf(&text, "Output: %s in %s\n", count(int64(r.Outputs[place]), "file", "files"), printable(nearby(place)))
	}
	if r.State == control.Stopped {
		text.WriteString("Nothing is lost: the same command goes on from here.\n")
	}
	if len(r.codes) == 0 {
		return text.String()
	}
	codes := slices.SortedFunc(maps.Keys(r.codes), func(a, b string) int {
		return cmp.Or(cmp.Compare(r.codes[b], r.codes[a]), cmp.Compare(a, b))
	})
	var counts []string
	for _, code := range codes[:min(len(codes), maxCodes)] {
		counts = append(counts, humanize.Comma(r.codes[code])+" "+printable(code))
	}
	if len(codes) > maxCodes {
		counts = append(counts, "and more")
	}
	data := ""
	if r.data != defaultDataDir {
		data = " --data " + shellWord(r.data)
	}
	fmt.Fprintf(&text, "Waiting in ECS: %s. See them, mend the cause, and replay them:\n  weir ecs list%s\n  weir ecs replay --code %s%[2]s\n",
		strings.Join(counts, ", "), data, shellWord(codes[0]))
	return text.String()
}
