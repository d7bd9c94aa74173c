package cli

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

func (a *app) ecsCommand() *cobra.Command {
	return group("ecs", "See and replay rejected records and cancelled batches", a.ecsListCommand(), a.ecsReplayCommand())
}

func (a *app) ecsListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "Print one line for each open entry", Args: cobra.NoArgs}
	var query client.EntryQuery
	command.Flags().StringVar(&query.Code, "code", "", "list only the entries with this error `code`")
	command.Flags().BoolVar(&query.Content, "json", false, "print each entry as a JSON object, with its record")
	command.RunE = a.reading(targetFlags(command), func(ctx context.Context, from history) error {
		return printLines(a, from.Entries(ctx, query), "ECS has no such entries.", func(entry client.Entry) any {
			if query.Content {
				return entry
			}
			return fmt.Sprintf("%-6d %s", entry.ID, describeEntry(entry))
		})
	})
	return command
}

func describeEntry(entry client.Entry) string {
	place := nearby(entry.Source)
	if entry.Line > 0 {
		place += fmt.Sprint(":", entry.Line)
	}
	text := fmt.Sprintf("%s  %s  %s: %s", entry.Code, place, entry.Agent, entry.Message)
	for _, earlier := range entry.Errors[:max(len(entry.Errors)-1, 0)] {
		text += fmt.Sprintf("; also %s: %s", earlier.Code, earlier.Message)
	}
	if entry.Kind == string(store.KindBatch) {
		text += fmt.Sprintf(" (the whole batch, %s)", humanize.Bytes(uint64(entry.Size)))
	}
	return printable(text)
}
