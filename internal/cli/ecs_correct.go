package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control"
)

func (a *app) ecsEditCommand() *cobra.Command {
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
	return a.onFolder(command).locking().do(func(ctx context.Context, c *client.Client, _ []string) error {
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
			return printJSON(a.stdout, edited)
		}
		return a.printEdited(edited)
	})
}

func (a *app) printEdited(edited client.Edited) error {
	for _, sample := range edited.Samples {
		fmt.Fprintf(a.stdout, "%-6d %s\n", sample.Entry, printable(sample.Detail))
	}
	verb := "Changed"
	if edited.Previewed != "" {
		verb = "Would change"
	}
	err := a.say(nil, "%s %d of %s.", verb, edited.Changed, count(edited.Matched, "record", ""))
	if edited.Previewed != "" {
		a.explainPreview(edited.Previewed)
	}
	a.explainLeft(edited.Left)
	return err
}

func (a *app) ecsDiscardCommand() *cobra.Command {
	command := &cobra.Command{Use: "discard --reason TEXT", Short: "Give entries up; they stay in the balance", Args: cobra.NoArgs}
	var discard client.Discard
	var preview bool
	selectionFlags(command, &discard.Select)
	previewFlags(command, &preview, &discard.Select)
	command.Flags().StringVar(&discard.Reason, "reason", "", "why they will never be billed")
	return a.onFolder(command).locking().do(func(ctx context.Context, c *client.Client, _ []string) error {
		if preview {
			return a.previewEntries(ctx, c, client.EntryPreview{Select: discard.Select, For: client.ActionDiscard}, false)
		}
		discarded, err := c.Discard(ctx, discard)
		if err := a.say(err, "Discarded %s.", count(discarded, "entry", "")); err != nil {
			return err
		}
		a.explainStillOpen(ctx, c, discard.Select)
		return nil
	})
}

// explainStillOpen tells of the entries that match a discard, but that it has not taken.
func (a *app) explainStillOpen(ctx context.Context, c *client.Client, chosen client.Selection) {
	chosen.Previewed = ""
	if control.RequireChoice(chosen) != nil {
		return
	}
	byCode, _ := c.CountEntries(ctx, client.EntryQuery{Selection: chosen}) // the discard is done, whatever this says
	var left int64
	for _, entries := range byCode {
		left += entries
	}
	a.explainLeft(left)
}

func (a *app) ecsDownloadCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "download ID", Short: "Write the bytes of a cancelled batch or a raw record to standard output", Args: oneArgument("the entry's ID"),
	}
	original := command.Flags().Bool("original", false, "the bytes as they were rejected, if they have been replaced")
	return a.onFolder(command).do(withID("an entry", func(ctx context.Context, c *client.Client, id int64) error {
		content, err := c.Download(ctx, id, *original)
		if err != nil {
			return err
		}
		_, err = io.Copy(a.stdout, content)
		return errors.Join(err, content.Close())
	}))
}

func (a *app) ecsUploadCommand() *cobra.Command {
	command := &cobra.Command{Use: "upload ID FILE", Short: "Replace those bytes by corrected ones, and keep the original", Args: cobra.ExactArgs(2)}
	t := a.onFolder(command).locking()
	return t.do(func(ctx context.Context, c *client.Client, args []string) error {
		ids, err := parseIDs("an entry", args[:1])
		if err != nil {
			return err
		}
		corrected, err := os.Open(args[1])
		if err != nil {
			return err
		}
		defer corrected.Close()
		entry, err := c.Upload(ctx, ids[0], corrected)
		return a.say(err, "Entry %d now has %s. Send it back with:\n  weir ecs replay --id %[1]d%[3]s", entry.ID, count(entry.Size, "byte", ""), t.flag())
	})
}
