package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/udr"
)

// maxShown is the most bytes of an undecoded record that a listing holds.
const maxShown = 4 << 10

func (a *app) ecsCommand() *cobra.Command {
	return group("ecs", "See and replay rejected records and cancelled batches", a.ecsListCommand(), a.ecsReplayCommand())
}

func (a *app) ecsListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "Print one line for each open entry", Args: cobra.NoArgs}
	var data string
	var asJSON bool
	filter := store.Filter{Kinds: store.ErrorKinds}
	dataFlag(command, &data)
	command.Flags().StringVar(&filter.Code, "code", "", "list only the entries with this error `code`")
	command.Flags().BoolVar(&asJSON, "json", false, "print each entry as a JSON object, with its record")
	command.RunE = action(func(ctx context.Context, _ []string) error {
		return readStore(ctx, data, func(from store.Store) error {
			lister := &entryLister{store: from}
			return printLines(a, from.Entries(ctx, filter), "ECS has no such entries.", func(entry store.Entry) (any, error) {
				if asJSON {
					return lister.detail(ctx, entry)
				}
				return fmt.Sprintf("%-6d %s", entry.ID, describeEntry(entry)), nil
			})
		})
	})
	return command
}

func describeEntry(entry store.Entry) string {
	place := nearby(entry.Source)
	if entry.Line > 0 {
		place += fmt.Sprint(":", entry.Line)
	}
	text := fmt.Sprintf("%s  %s  %s: %s", entry.Cause().Code, place, entry.Agent, entry.Cause().Message)
	for _, earlier := range entry.Errors[:len(entry.Errors)-1] {
		text += fmt.Sprintf("; also %s: %s", earlier.Code, earlier.Message)
	}
	if entry.Kind == store.KindBatch {
		text += fmt.Sprintf(" (the whole batch, %s)", humanize.Bytes(uint64(entry.Size)))
	}
	return printable(text)
}

// entryDetail is an entry as --json prints it.
type entryDetail struct {
	ID       int64      `json:"id"`
	Kind     store.Kind `json:"kind"`
	Workflow string     `json:"workflow"`
	Run      int64      `json:"run"`
	TxnID    int64      `json:"txn"`
	Time     time.Time  `json:"time"`
	Agent    string     `json:"agent"`
	udr.ErrorCode
	Errors []udr.ErrorCode `json:"errors"`
	Source string          `json:"source"`
	Line   int64           `json:"line"`
	Offset int64           `json:"offset"`
	Size   int64           `json:"size"`
	Record json.RawMessage `json:"record,omitempty"`
	// Text is the start of a record that could not be decoded.
	Text string `json:"text,omitempty"`
}

type entryLister struct {
	store   store.ECS
	records codec.Decoder
	json    recordPrinter
}

func (l *entryLister) detail(ctx context.Context, entry store.Entry) (entryDetail, error) {
	detail := entryDetail{
		ID: entry.ID, Kind: entry.Kind, Workflow: entry.Scope.Workflow(), Run: entry.Run, TxnID: entry.Attempt.TxnID,
		Time: entry.Time, Agent: entry.Agent, ErrorCode: entry.Cause(), Errors: entry.Errors,
		Source: entry.Source, Line: entry.Line, Offset: entry.Offset, Size: entry.Size,
	}
	if entry.Kind == store.KindBatch {
		return detail, nil
	}
	var content []byte
	for piece, err := range l.store.Content(ctx, entry) {
		if err != nil {
			return detail, err
		}
		if content = append(content, piece...); entry.Kind == store.KindRaw {
			detail.Text = string(content[:min(len(content), maxShown)])
			return detail, nil
		}
	}
	record, err := l.records.Decode(content)
	if err != nil {
		return detail, fmt.Errorf("entry %d: %w", entry.ID, err)
	}
	// A record that JSON cannot spell, such as one with an infinite float, is shown as text.
	if detail.Record, err = l.json.append(nil, record); err != nil {
		detail.Record, detail.Text = nil, record.String()
	}
	return detail, nil
}
