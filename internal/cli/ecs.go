package cli

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/client"
)

func (p *program) ecsCommand() *cobra.Command {
	return group("ecs", "Find, correct and replay rejected records and cancelled batches",
		p.ecsListCommand(), p.ecsCountCommand(), p.ecsShowCommand(), p.ecsEditCommand(), p.ecsDiscardCommand(),
		p.ecsDownloadCommand(), p.ecsUploadCommand(), p.ecsReplayCommand())
}

// selectionFlags gives a command the flags that choose entries.
func selectionFlags(command *cobra.Command, s *client.Selection) {
	placeFlags(command, &s.Place)
	flags := command.Flags()
	flags.Int64SliceVar(&s.IDs, "id", nil, "only the entries with these `IDs`")
	flags.StringVar(&s.Code, "code", "", "only those with this error `code`")
	flags.StringVar(&s.Agent, "agent", "", "only those that the agent of this `name` has rejected")
	flags.StringVar(&s.Source, "source", "", "only those from the source of this `name`, with or without its folder")
	flags.StringArrayVar(&s.Where, "where", nil, "only the records in which `FIELD=VALUE`; may be repeated")
	command.PreRunE = func(*cobra.Command, []string) (err error) {
		// An unset variable of the shell must not choose every entry.
		for _, name := range []string{"workflow", "context", "run", "code", "agent", "source", "previewed"} {
			if flag := flags.Lookup(name); flag != nil && flag.Changed && flag.Value.String() == flag.DefValue {
				return fmt.Errorf("--%s is empty", name)
			}
		}
		if strings.Contains(s.Source, "/") && !strings.Contains(s.Source, "://") {
			s.Source, err = filepath.Abs(s.Source)
		}
		return err
	}
}

func entryQueryFlags(command *cobra.Command) *client.EntryQuery {
	query := new(client.EntryQuery)
	selectionFlags(command, &query.Selection)
	command.Flags().StringVar(&query.State, "state", "open", "open, replayed, discarded or all")
	return query
}

func (p *program) ecsListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "Print one line for each entry", Args: cobra.NoArgs}
	query := entryQueryFlags(command)
	entries := newListing(p, command, "", "ECS has no such entries.", func(e client.Entry) []any {
		return []any{fmt.Sprintf("%-6d %s", e.ID, describeEntry(e))}
	})
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		query.WithContent = entries.json
		return entries.print(c.Entries(ctx, *query))
	})
}

func describeEntry(entry client.Entry) string {
	place := nearby(entry.Source)
	if entry.Line > 0 || entry.Offset > 0 || entry.Kind == string(batch.RawEntry) {
		place = describePosition(client.Position{Source: entry.Source, Line: entry.Line, Offset: entry.Offset})
	}
	text := fmt.Sprintf("%s  %s  %s: %s", entry.Code, place, entry.Agent, entry.Message)
	for _, earlier := range entry.Errors[:max(len(entry.Errors)-1, 0)] {
		text += fmt.Sprintf("; also %s: %s", earlier.Code, earlier.Message)
	}
	if entry.Kind == string(batch.BatchEntry) {
		text += fmt.Sprintf(" (the whole batch, %s)", humanize.Bytes(uint64(entry.Size)))
	}
	if entry.Context != batch.DefaultContext {
		text += " (in " + entry.Context + ")"
	}
	if entry.Edited {
		text += " (edited)"
	}
	if entry.State != string(batch.EntryOpen) {
		text += " (" + entry.State + ")"
	}
	return printable(text)
}

type codeCount struct {
	Code    string `json:"code"`
	Entries int64  `json:"entries"`
}

func (p *program) ecsCountCommand() *cobra.Command {
	command := &cobra.Command{Use: "count", Short: "Count the entries by code", Args: cobra.NoArgs}
	query := entryQueryFlags(command)
	counts := newListing(p, command, "CODE ENTRIES", "ECS has no such entries.", func(c codeCount) []any { return []any{c.Code, c.Entries} })
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		byCode, err := c.CountEntries(ctx, *query)
		var rows []codeCount
		for _, code := range slices.Sorted(maps.Keys(byCode)) {
			rows = append(rows, codeCount{code, byCode[code]})
		}
		return counts.printAll(rows, err)
	})
}

func (p *program) ecsShowCommand() *cobra.Command {
	command := &cobra.Command{Use: "show ID", Short: "Print an entry with its record, bytes and history", Args: oneArgument("the entry's ID")}
	history := newListing(p, command, "TIME ENTRY ACTION BY DETAIL", "", func(h client.Happening) []any {
		return []any{h.Time, h.Entry, h.Action, orDash(h.User), h.Detail}
	})
	return p.onFolder(command).do(withID("an entry", func(ctx context.Context, c *client.Client, id int64) error {
		entry, err := c.Entry(ctx, id)
		if err == nil && history.json {
			return printJSON(p.stdout, entry)
		}
		text := fmt.Sprintf("%d  %s\n\n%s\n", entry.ID, describeEntry(entry.Entry), describeContent(entry.Content))
		if entry.Original != nil {
			text += "As it was rejected:\n" + describeContent(*entry.Original) + "\n"
		}
		return history.printAll(entry.History, p.say(err, "%s", strings.TrimSuffix(text, "\n")))
	}))
}

func describeContent(content client.Content) string {
	var record bytes.Buffer
	if json.Indent(&record, content.Record, "", "  ") == nil {
		return record.String() + "\n"
	}
	if content.Bytes == nil {
		return content.Text + "\n"
	}
	return hex.Dump(content.Bytes)
}

func (p *program) ecsDownloadCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "download ID", Short: "Write the bytes of a cancelled batch or a raw record to standard output", Args: oneArgument("the entry's ID"),
	}
	original := command.Flags().Bool("original", false, "the bytes as they were rejected, if they have been replaced")
	return p.onFolder(command).do(withID("an entry", func(ctx context.Context, c *client.Client, id int64) error {
		content, err := c.Download(ctx, id, *original)
		if err != nil {
			return err
		}
		_, err = io.Copy(p.stdout, content)
		return errors.Join(err, content.Close())
	}))
}

func (p *program) ecsUploadCommand() *cobra.Command {
	command := &cobra.Command{Use: "upload ID FILE", Short: "Replace those bytes by corrected ones, and keep the original", Args: cobra.ExactArgs(2)}
	t := p.onFolder(command).locking()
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
		return p.say(err, "Entry %d now has %s. Send it back with:\n  weir ecs replay --id %[1]d%[3]s", entry.ID, count(entry.Size, "byte", ""), t.flag())
	})
}
