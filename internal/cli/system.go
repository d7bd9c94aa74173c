package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

func (a *app) systemCommand() *cobra.Command {
	command := &cobra.Command{Use: "system", Short: "Show the server's name, connections, contexts and live services", Args: cobra.NoArgs}
	instances := newListing(a, command, "SERVICE NAME SINCE", "", func(i client.Instance) []any { return []any{i.Service, i.Name, i.Started} })
	return a.onServer(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		system, err := c.System(ctx)
		if err == nil && instances.json {
			return printJSON(a.stdout, system)
		}
		return instances.printAll(system.Instances, a.say(err, "name:         %s\nproperties:   %s\nconnections:  %s\ncontexts:     %s\n",
			system.Name, pairs(system.Properties), pairs(system.Connections), strings.Join(system.Contexts, " ")))
	})
}

// pairs spells a map as NAME=VALUE words.
func pairs(all map[string]string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		words = append(words, name+"="+all[name])
	}
	return strings.Join(words, " ")
}

func (a *app) testConnectionCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "test-connection NAME", Short: "Test a connection from each service that would use it", Args: oneArgument("the connection's name"),
	}
	var how client.ConnectionTest
	contextFlag(command, &how.Context)
	command.Flags().StringVar(&how.Service, "service", "", "the `service` to test from (default events for one that notifies, else processor)")
	results := newListing(a, command, "", "", func(r client.TestResult) []any {
		return []any{fmt.Sprintf("%s on %s: %s", r.Service, r.Name, cmp.Or(r.Fault, "ok"))}
	})
	return a.onServer(command).do(func(ctx context.Context, c *client.Client, args []string) error {
		tested, err := c.TestConnection(ctx, args[0], how)
		if err = results.printAll(tested, err); err == nil && slices.ContainsFunc(tested, func(r client.TestResult) bool { return r.Fault != "" }) {
			return errReported
		}
		return err
	})
}

func (a *app) pruneCommand() *cobra.Command {
	command := &cobra.Command{Use: "prune", Short: "Remove what is past its retention, and show the space", Args: cobra.NoArgs}
	var how client.Prune
	command.Flags().BoolVar(&how.Preview, "preview", false, "only show what would be removed")
	asJSON := command.Flags().Bool("json", false, "print the result as one JSON object")
	return a.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		p, err := c.Prune(ctx, how)
		if err == nil && *asJSON {
			return printJSON(a.stdout, p)
		}
		verb := "Removed"
		if how.Preview {
			verb = "Would remove"
		}
		return a.say(err, "%s %s, %s, %s, %s, %s, %s and %s.\nThe store took %s, and takes %s.", verb,
			count(p.Events, "event", ""), count(p.Entries, "closed entry", "closed entries"), count(p.Audits, "audit", ""), count(p.Trails, "trail", ""),
			count(p.Runs, "run", ""), count(p.Versions, "version", ""), count(p.Files, "file", ""), humanize.Bytes(uint64(p.SizeBefore)), humanize.Bytes(uint64(p.SizeAfter)))
	})
}
