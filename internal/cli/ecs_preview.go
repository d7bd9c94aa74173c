package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

// previewFlags gives a command that changes entries the flags to show them first, and to act on what was shown.
func previewFlags(command *cobra.Command, preview *bool, chosen *client.Selection) {
	command.Flags().BoolVar(preview, "preview", false, "only show what it would do; the same command without this then takes no other entry")
	command.Flags().StringVar(&chosen.Previewed, "previewed", "", "only the entries that the preview with this `ID` has shown (default your last of the same)")
}

// previewEntries prints what a discard or a replay would take.
func (a *app) previewEntries(ctx context.Context, c *client.Client, request client.EntryPreview, asJSON bool) error {
	shown, err := c.PreviewEntries(ctx, request)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(a.stdout, shown)
	}
	var total int64
	for _, code := range slices.Sorted(maps.Keys(shown.Codes)) {
		fmt.Fprintf(a.stdout, "%-6d %s\n", shown.Codes[code], printable(code))
		total += shown.Codes[code]
	}
	err = a.say(nil, "Would %s %s.", request.For, count(total, "entry", ""))
	a.explainPreview(shown.ID)
	return err
}

func (a *app) explainPreview(id string) {
	fmt.Fprintf(a.stderr, "To do it to these alone, give the same command without --preview, or with --previewed %s\n", id)
}

func (a *app) explainLeft(left int64) {
	if left > 0 {
		fmt.Fprintf(a.stderr, "Left alone: %s that arrived or changed meanwhile.\n", count(left, "entry", ""))
	}
}
