package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

func (p *program) traceCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "trace KEY", Short: "Show where each record with a key came from, and where it went", Args: oneArgument("the value of the trace key"),
		Example: "  weir trace 1774519200.17",
	}
	var query client.TraceQuery
	placeFlags(command, &query.Place)
	const none = "No record has that key. It must be the whole value of the field that the format or the workflow names with trace."
	endings := newListing(p, command, "SOURCE TXN WORKFLOW END", none, func(e client.Ending) []any {
		workflow := fmt.Sprintf("%s@%d, run %d", e.Workflow, e.Version, e.Run)
		return []any{describePosition(e.Position), e.TxnID, strings.Replace(workflow, "@0,", ",", 1), describeEnding(e)}
	})
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, args []string) error {
		query.Key = args[0]
		return endings.printAll(c.Trace(ctx, query))
	})
}

func describePosition(p client.Position) string {
	if p.Line == 0 {
		return fmt.Sprint(nearby(p.Source), ", byte ", p.Offset)
	}
	return fmt.Sprint(nearby(p.Source), ":", p.Line)
}

func describeEnding(e client.Ending) string {
	text := fmt.Sprint(e.End, " by ", e.Agent)
	switch {
	case e.DuplicateOf != nil:
		text = fmt.Sprintf("a duplicate, at %s, of %s in batch %d", e.Agent, describePosition(*e.DuplicateOf), e.DuplicateOf.TxnID)
	case e.End == client.EndDuplicate:
		text = fmt.Sprintf("a duplicate, at %s, of a record that has another key or is outside this trace", e.Agent)
	case e.End == client.EndWaiting:
		text = "held by " + e.Agent + " for a later file"
	case e.Aggregate != "":
		text += " in " + e.Aggregate
	}
	for _, output := range e.Outputs {
		text += " to " + nearby(output)
	}
	if e.Entry != nil && e.End != client.EndRejected {
		text += ", but the receiver has refused a record of this line"
	}
	if e.Entry != nil {
		text += fmt.Sprintf(": ECS entry %d, %s, now %s", e.Entry.ID, e.Entry.Code, e.Entry.State)
	}
	text += describeCorrection(e.Correction)
	if e.Fields != nil {
		text += ": " + valueWords(&e.Fields)
	}
	return text
}

func describeCorrection(c *client.Correction) string {
	if c == nil {
		return ""
	}
	return strings.TrimSuffix(fmt.Sprintf("; corrects batch %d for %s: %s", c.Of, c.User, c.Reason), ": ")
}
