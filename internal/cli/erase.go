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

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

// erasedThings holds what one and several of each kind are called.
var erasedThings = map[string][2]string{
	"usage":       {"delivered record"},
	"entries":     {"ECS entry", "ECS entries"},
	"events":      {"event or change", "events and changes"},
	"trails":      {"page of a trail", "pages of trails"},
	"audits":      {"audit"},
	"runs":        {"note on a run or a source", "notes on runs and sources"},
	"files":       {"stored table, script or report", "stored tables, scripts and reports"},
	"states":      {"aggregate, allowance or waiting record", "aggregates, allowances and waiting records"},
	"checkpoints": {"checkpoint"},
	"archives":    {"archived source"},
}

func (p *program) eraseCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "erase VALUE", Short: "Replace a number or another identifier in all that weir keeps", Args: oneArgument("the identifier"),
		Example: "  weir erase 447700900123         # shows what it would change\n  weir erase 447700900123 --yes",
	}
	var request client.Erase
	command.Flags().BoolVar(&request.Confirmed, "yes", false, "carry it out, which cannot be undone")
	asJSON := command.Flags().Bool("json", false, "print the result as one JSON object")
	t := p.onFolder(command)
	return withWork(command, func(ctx context.Context, args []string) error {
		request.Value = args[0]
		t.locks = request.Confirmed
		return t.call(ctx, func(c *client.Client) error {
			erased, err := c.Erase(ctx, request)
			if err != nil {
				return err
			}
			if *asJSON {
				err = printJSON(p.stdout, erased)
			} else {
				_, err = fmt.Fprint(p.stdout, describeErased(erased, request.Confirmed))
			}
			if err == nil && request.Confirmed && len(erased.Left) > 0 {
				return errors.New("weir still holds the value; see to what is left, and erase it again")
			}
			return err
		})
	})
}

func describeErased(erased client.Erased, isDone bool) string {
	var text strings.Builder
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintln(&text, title)
		}
		for _, line := range lines {
			fmt.Fprintln(&text, " ", printable(line))
		}
	}
	var found []string
	for _, kind := range slices.Sorted(maps.Keys(erased.Found)) {
		names := erasedThings[kind]
		found = append(found, count(erased.Found[kind], cmp.Or(names[0], kind), names[1]))
	}
	switch {
	case len(found)+len(erased.Left)+len(erased.Notes) == 0:
		text.WriteString("Nothing that weir keeps holds the value.\n")
	case len(found)+len(erased.Left) == 0:
		text.WriteString("There is nothing to erase, but see the notes below.\n")
	}
	if isDone {
		section("Erased the value from:", found)
		section("Left:", erased.Left)
	} else {
		section("Would erase the value from:", found)
		section("Would leave:", erased.Left)
	}
	section("Cannot reach:", erased.Unreachable)
	section("Mind that:", erased.Notes)
	if !isDone {
		text.WriteString("Nothing has been changed. To erase it, add --yes.\n")
	}
	return text.String()
}

// tellErasures is for the audit, which shows that they have been made.
func (p *program) tellErasures(ctx context.Context, c *client.Client, place client.Place) error {
	for e, err := range c.Erasures(ctx) {
		switch {
		case err != nil:
			return err
		case e.Interrupted:
			fmt.Fprintf(p.stderr, "An erasure by %s at %s has not ended; unless it is under way, give it again.\n", printable(e.User), e.Time.Format(time.RFC3339))
		case !e.Time.Before(place.From) && (place.To.IsZero() || e.Time.Before(place.To)):
			fmt.Fprintf(p.stderr, "Erased: a value, by %s at %s.\n", printable(e.User), e.Time.Format(time.RFC3339))
		}
	}
	return nil
}
