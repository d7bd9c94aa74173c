package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/app"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/ecs"
	"github.com/weir/weir/pkg/client"
)

func (p *program) ecsEditCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "edit --set FIELD=VALUE", Short: "Change fields of rejected records, and keep the originals", Args: cobra.NoArgs,
		Example: "  weir ecs edit --code NO_RATE --where dst=0061255509988 --set dst=02079460123 --preview",
	}
	edit := client.Edit{Set: map[string]string{}}
	selectionFlags(command, &edit.Select)
	assignments := command.Flags().StringArray("set", nil, "give a field a value, as `FIELD=VALUE`; may be repeated")
	command.Flags().StringArrayVar(&edit.Unset, "unset", nil, "make an optional `field` absent; may be repeated")
	previewFlags(command, &edit.Preview, &edit.Select)
	asJSON := command.Flags().Bool("json", false, "print the result as one JSON object")
	return p.onFolder(command).locking().do(func(ctx context.Context, c *client.Client, _ []string) error {
		for _, assignment := range *assignments {
			field, value, isAssignment := strings.Cut(assignment, "=")
			edit.Set[field] = value
			if !isAssignment {
				return misuse{fmt.Errorf("--set takes FIELD=VALUE, not %q", assignment)}
			}
		}
		edited, err := c.Edit(ctx, edit)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(p.stdout, edited)
		}
		return p.printEdited(edited)
	})
}

func (p *program) printEdited(edited client.Edited) error {
	for _, sample := range edited.Samples {
		fmt.Fprintf(p.stdout, "%-6d %s\n", sample.Entry, printable(sample.Detail))
	}
	verb := "Changed"
	if edited.Previewed != "" {
		verb = "Would change"
	}
	err := p.say(nil, "%s %d of %s.", verb, edited.Changed, count(edited.Matched, "record", ""))
	if edited.Previewed != "" {
		p.explainPreview(edited.Previewed)
	}
	p.explainLeft(edited.Left)
	return err
}

func (p *program) ecsDiscardCommand() *cobra.Command {
	command := &cobra.Command{Use: "discard --reason TEXT", Short: "Give entries up; they stay in the balance", Args: cobra.NoArgs}
	var discard client.Discard
	var preview bool
	selectionFlags(command, &discard.Select)
	previewFlags(command, &preview, &discard.Select)
	command.Flags().StringVar(&discard.Reason, "reason", "", "why they will never be billed")
	command.Flags().BoolVar(&discard.Force, "force", false, "also those that a receiver may have, once you have found that it does not")
	return p.onFolder(command).locking().do(func(ctx context.Context, c *client.Client, _ []string) error {
		if preview {
			return p.previewEntries(ctx, c, client.EntryPreview{Select: discard.Select, For: client.ActionDiscard}, false)
		}
		discarded, err := c.Discard(ctx, discard)
		if err := p.say(err, "Discarded %s.", count(discarded, "entry", "")); err != nil {
			return err
		}
		p.explainStillOpen(ctx, c, discard.Select)
		return nil
	})
}

// explainStillOpen tells of the entries that match a discard, but that it has not taken.
func (p *program) explainStillOpen(ctx context.Context, c *client.Client, chosen client.Selection) {
	chosen.Previewed = ""
	if ecs.RequireChoice(chosen) != nil {
		return
	}
	byCode, _ := c.CountEntries(ctx, client.EntryQuery{Selection: chosen}) // the discard is done, whatever this says
	var left int64
	for _, entries := range byCode {
		left += entries
	}
	p.explainLeft(left)
}

// replayFlags gives a command the flags that say what to replay, and how.
func replayFlags(command *cobra.Command, maxTries int) *client.Replay {
	request := &client.Replay{Vars: varFlag(command)}
	flags := command.Flags()
	selectionFlags(command, &request.Select)
	flags.IntVar(&request.Version, "version", 0, "the `number` of the version to replay through (default the latest)")
	flags.BoolVar(&request.SameVersion, "same-version", false, "replay each entry through the version that rejected it")
	flags.IntVar(&request.MaxTries, "max-tries", maxTries, "leave out the entries that have been replayed this `often`")
	flags.BoolVar(&request.Force, "force", false, "let through what is held back because it may be billed twice or wrongly, such as TOO_OLD")
	flags.BoolVar(&request.Debug, "debug", false, "send what scripts pass to debug as events")
	command.MarkFlagsMutuallyExclusive("version", "same-version")
	return request
}

func (p *program) ecsReplayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay --code CODE",
		Short: "Send entries back to the agents that rejected them",
		Long: "Send entries back to the agents that rejected them, in the workflow as its folder or its latest version holds it.\n" +
			"Variables that were given to the run that rejected the entries keep their values.",
		Example: "  weir ecs replay --code NO_RATE --var rates=rates-fixed.csv",
		Args:    cobra.NoArgs,
	}
	r := newResult(p.onFolder(command))
	r.title = "replay"
	request := replayFlags(command, 0)
	command.Flags().BoolVar(&request.Received, "received", false, "count refused records as delivered without sending them, since their receiver has them")
	command.MarkFlagsMutuallyExclusive("received", "force")
	dir := command.Flags().String("dir", "", "replay only the entries of the workflow in this `folder`, which may have moved")
	var preview bool
	previewFlags(command, &preview, &request.Select)
	command.MarkFlagsMutuallyExclusive("preview", "dir")
	return withWork(command, func(ctx context.Context, _ []string) error {
		if preview {
			asked := client.EntryPreview{Select: request.Select, For: client.ActionReplay, MaxTries: request.MaxTries}
			return r.call(ctx, func(c *client.Client) error { return p.previewEntries(ctx, c, asked, r.json) })
		}
		if err := ecs.RequireChoice(request.Select); err != nil {
			return err
		}
		return r.either(ctx,
			func(c *client.Client) error { return r.replayOnServer(ctx, c, *request, *dir) },
			func() error { return r.replayOnFolder(ctx, *request, *dir) })
	})
}

func (r *result) replayOnServer(ctx context.Context, c *client.Client, request client.Replay, dir string) error {
	if dir != "" {
		return misuse{errors.New("a server replays through the latest version; deploy the folder, and leave out --dir")}
	}
	runs, err := c.Replay(ctx, request)
	if err != nil {
		return err
	}
	if len(runs) == 0 {
		if err := r.explainNoEntry(ctx, c, request.Select.Code); err != nil {
			return err
		}
	}
	return r.await(ctx, c, runs...)
}

func (r *result) replayOnFolder(ctx context.Context, request client.Replay, dir string) error {
	return r.of(ctx, func(m *app.Machine) error {
		if runs, err := m.Replay(ctx, request, r.folder(dir)); err != nil || runs > 0 {
			return err
		}
		return r.explainNoEntry(ctx, m.Control.ECS, request.Select.Code)
	})
}

func (r *result) explainNoEntry(ctx context.Context, from entryCounter, code string) error {
	codes, err := from.CountEntries(ctx, client.EntryQuery{})
	r.idle = "replay: no open entry matches\n"
	if code != "" && codes[code] == 0 {
		r.idle = fmt.Sprintf("replay: no open entry has the code %q%s\n", code, printable(suggest.Hint(code, slices.Sorted(maps.Keys(codes)))))
	}
	return err
}

// previewFlags gives a command that changes entries the flags to show them first, and to act on what was shown.
func previewFlags(command *cobra.Command, preview *bool, chosen *client.Selection) {
	command.Flags().BoolVar(preview, "preview", false, "only show what it would do; the same command without this then takes no other entry")
	command.Flags().StringVar(&chosen.Previewed, "previewed", "", "only the entries that the preview with this `ID` has shown (default your last of the same)")
}

// previewEntries prints what a discard or a replay would take.
func (p *program) previewEntries(ctx context.Context, c *client.Client, request client.EntryPreview, asJSON bool) error {
	shown, err := c.PreviewEntries(ctx, request)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(p.stdout, shown)
	}
	var total int64
	for _, code := range slices.Sorted(maps.Keys(shown.Codes)) {
		fmt.Fprintf(p.stdout, "%-6d %s\n", shown.Codes[code], printable(code))
		total += shown.Codes[code]
	}
	err = p.say(nil, "Would %s %s.", request.For, count(total, "entry", ""))
	p.explainPreview(shown.ID)
	return err
}

func (p *program) explainPreview(id string) {
	fmt.Fprintf(p.stderr, "To do it to these alone, give the same command without --preview, or with --previewed %s\n", id)
}

func (p *program) explainLeft(left int64) {
	if left > 0 {
		fmt.Fprintf(p.stderr, "Left alone: %s that arrived or changed meanwhile.\n", count(left, "entry", ""))
	}
}
