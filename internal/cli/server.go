package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weir/weir/internal/app"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/client"
)

func (p *program) serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve [SERVICE]",
		Short: "Run one service of a cluster, or with no name all of them on a data folder",
		Long: "Run one service of a cluster, or with no name all of them on a data folder.\n" +
			"SERVICE is " + strings.Join(app.ServiceNames, ", ") + ". WEIR_* variables say where Kafka, Redis and PostgreSQL are.",
		Args: cobra.MaximumNArgs(1), ValidArgs: app.ServiceNames,
	}
	options := app.ServeOptions{Log: p.stderr}
	dataFlag(command, &options.Data)
	command.Flags().StringVar(&options.Listen, "listen", "", "the `address` of the console, the API, health checks and metrics (default $WEIR_LISTEN or 127.0.0.1:8080)")
	return withWork(command, func(ctx context.Context, args []string) error {
		if len(args) == 1 {
			options.Service = args[0]
			if !slices.Contains(app.ServiceNames, options.Service) {
				return misuse{fmt.Errorf("unknown service %q%s", options.Service, suggest.Hint(options.Service, app.ServiceNames))}
			}
			if command.Flags().Changed("data") {
				return misuse{errors.New("a service of a cluster has no data folder; leave out --data, or the service's name")}
			}
		}
		return p.Serve(ctx, options)
	})
}

func (p *program) systemCommand() *cobra.Command {
	command := &cobra.Command{Use: "system", Short: "Show the server's name, connections, contexts and live services", Args: cobra.NoArgs}
	instances := newListing(p, command, "SERVICE NAME SINCE", "", func(i client.Instance) []any { return []any{i.Service, i.Name, i.Started} })
	return p.onServer(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		system, err := c.System(ctx)
		if err == nil && instances.json {
			return printJSON(p.stdout, system)
		}
		return instances.printAll(system.Instances, p.say(err, "name:         %s\nproperties:   %s\nconnections:  %s\ncontexts:     %s\n",
			system.Name, pairs(system.Properties), pairs(system.Connections), strings.Join(system.Contexts, " ")))
	})
}

func (p *program) testConnectionCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "test-connection NAME", Short: "Test a connection from each service that would use it", Args: oneArgument("the connection's name"),
	}
	var how client.ConnectionTest
	contextFlag(command, &how.Context)
	command.Flags().StringVar(&how.Service, "service", "", "the `service` to test from (default events for one that notifies, else processor)")
	results := newListing(p, command, "", "", func(r client.TestResult) []any {
		return []any{fmt.Sprintf("%s on %s: %s", r.Service, r.Name, cmp.Or(r.Fault, "ok"))}
	})
	return p.onServer(command).do(func(ctx context.Context, c *client.Client, args []string) error {
		tested, err := c.TestConnection(ctx, args[0], how)
		if err := results.printAll(tested, err); err != nil {
			return err
		}
		if slices.ContainsFunc(tested, func(r client.TestResult) bool { return r.Fault != "" }) {
			return errReported
		}
		return nil
	})
}

func (p *program) usersCommand() *cobra.Command {
	simple := func(use, short string, work func(context.Context, *client.Client, []string) error) *cobra.Command {
		return p.onEither(&cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(strings.Count(use, " "))}).do(work)
	}
	return group("users", "Manage who may call the API", p.usersSetCommand(), p.usersListCommand(),
		simple("remove USER", "Remove a user", func(ctx context.Context, c *client.Client, args []string) error {
			return p.say(c.RemoveUser(ctx, args[0]), "Removed %s.", args[0])
		}),
		simple("token USER NAME", "Make a token, and print it this once", func(ctx context.Context, c *client.Client, args []string) error {
			token, err := c.NewToken(ctx, args[0], args[1])
			return p.say(err, "%s", token)
		}),
		simple("revoke USER NAME", "Revoke a token", func(ctx context.Context, c *client.Client, args []string) error {
			return p.say(c.RevokeToken(ctx, args[0], args[1]), "Revoked %s.", args[1])
		}))
}

func (p *program) usersSetCommand() *cobra.Command {
	command := &cobra.Command{Use: "set USER", Short: "Add a user, or change a role or a password", Args: oneArgument("the user's name")}
	var change client.UserChange
	command.Flags().StringVar((*string)(&change.Role), "role", "", "viewer, operator or admin")
	withPassword := command.Flags().Bool("password", false, "read a password from the terminal, or from standard input")
	command.MarkFlagsOneRequired("role", "password")
	return p.onEither(command).do(func(ctx context.Context, c *client.Client, args []string) (err error) {
		change.Name = args[0]
		if *withPassword {
			if change.Password, err = p.readPassword(); err != nil || change.Password == "" {
				return errors.Join(errors.New("no password was given"), err)
			}
		}
		user, err := c.SetUser(ctx, change)
		return p.say(err, "%s has the role %s.", user.Name, user.Role)
	})
}

func (p *program) readPassword() (string, error) {
	if terminal := int(os.Stdin.Fd()); term.IsTerminal(terminal) {
		fmt.Fprint(p.stderr, "Password: ")
		defer fmt.Fprintln(p.stderr)
		typed, err := term.ReadPassword(terminal)
		return string(typed), err
	}
	lines := bufio.NewScanner(io.LimitReader(os.Stdin, 1<<10))
	lines.Scan()
	return lines.Text(), lines.Err()
}

func (p *program) usersListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the users", Args: cobra.NoArgs}
	users := newListing(p, command, "USER ROLE TOKENS", "There are no users.", func(u client.User) []any {
		return []any{u.Name, u.Role, strings.Join(u.Tokens, ", ")}
	})
	return p.onEither(command).do(func(ctx context.Context, c *client.Client, _ []string) error { return users.print(c.Users(ctx)) })
}

func (p *program) renameCommand() *cobra.Command {
	command := &cobra.Command{Use: "rename OLD NEW", Short: "Move a workflow's state and history to its new name", Args: cobra.ExactArgs(2)}
	return p.onFolder(command).locking().do(func(ctx context.Context, c *client.Client, args []string) error {
		return p.say(c.Rename(ctx, client.Rename{From: args[0], To: args[1]}),
			"%s is now %s. Its workflow.yaml must say name: %[2]s and, for a server, be deployed again.", args[0], args[1])
	})
}

func (p *program) resetCommand() *cobra.Command {
	command := &cobra.Command{Use: "reset NAME", Short: "Have a workflow start over, and deliver everything again", Args: oneArgument("the workflow's name")}
	var request client.Reset
	contextFlag(command, &request.Context)
	command.Flags().BoolVar(&request.Force, "force", false, "give up the records that it holds in aggregates, for its files or in its inbox")
	return p.onFolder(command).locking().do(func(ctx context.Context, c *client.Client, args []string) error {
		request.Workflow = args[0]
		done, err := c.Reset(ctx, request)
		kept := "It had no state here."
		if done.SetAsideAs != "" {
			kept = fmt.Sprintf("Its state and history are kept under the name %s.", done.SetAsideAs)
		}
		return p.say(err, "The next run of %s reads and delivers everything. %s", args[0], kept)
	})
}

func (p *program) pruneCommand() *cobra.Command {
	command := &cobra.Command{Use: "prune", Short: "Remove what is past its retention, compact the usage, and show the space", Args: cobra.NoArgs}
	var how client.Prune
	command.Flags().BoolVar(&how.Preview, "preview", false, "only show what would be removed")
	asJSON := command.Flags().Bool("json", false, "print the result as one JSON object")
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		gone, err := c.Prune(ctx, how)
		if err == nil && *asJSON {
			return printJSON(p.stdout, gone)
		}
		verb, compacted := "Removed", "Compacted"
		if how.Preview {
			verb, compacted = "Would remove", "Would compact"
		}
		return p.say(err, "%s %s, %s, %s, %s, %s, %s and %s.\n%s the copies of %s, and %s those of %s.\nThe store took %s, and takes %s.", verb,
			count(gone.Events, "event", ""), count(gone.Entries, "closed entry", "closed entries"), count(gone.Audits, "audit", ""), count(gone.Trails, "trail", ""),
			count(gone.Runs, "run", ""), count(gone.Versions, "version", ""), count(gone.Files, "file", ""),
			compacted, count(gone.Compacted, "delivered record", ""), strings.ToLower(verb), humanize.Comma(gone.Usage), humanize.Bytes(uint64(gone.SizeBefore)), humanize.Bytes(uint64(gone.SizeAfter)))
	})
}

func backupFlags(command *cobra.Command) (data *string, cluster *bool) {
	data = new(string)
	cluster = command.Flags().Bool("cluster", false, "the Redis and PostgreSQL that the WEIR_* variables name, in place of a data folder")
	dataFlag(command, data)
	command.MarkFlagsMutuallyExclusive("data", "cluster")
	return data, cluster
}

func (p *program) backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup DIR", Short: "Copy the ledger and the store into a new folder, while no service runs", Args: oneArgument("the backup's folder"),
	}
	data, cluster := backupFlags(command)
	return withWork(command, func(ctx context.Context, args []string) error {
		const done = "The backup is in %s."
		if *cluster {
			return p.say(app.BackUpCluster(ctx, args[0]), done, args[0])
		}
		return p.say(app.BackUpFolder(ctx, *data, args[0]), done, args[0])
	})
}

func (p *program) restoreCommand() *cobra.Command {
	command := &cobra.Command{Use: "restore DIR", Short: "Bring back a backup, while no service runs", Args: cobra.MaximumNArgs(1)}
	data, cluster := backupFlags(command)
	replace := command.Flags().Bool("replace", false, "overwrite what a cluster's servers hold")
	emptyLedger := command.Flags().Bool("empty-ledger", false, "with no backup: keep a cluster's store, and go on with a ledger that remembers nothing")
	lostKeys := command.Flags().Bool("accept-lost-keys", false, "with no backup: go on with the duplicate keys that a cluster's key store still has")
	lostFiles := command.Flags().Bool("accept-lost-files", false, "with no backup: go on without the data folder's files that are damaged or gone")
	return withWork(command, func(ctx context.Context, args []string) error {
		if *lostFiles && (*cluster || *lostKeys || *emptyLedger || *replace || len(args) > 0) {
			return misuse{errors.New("--accept-lost-files goes with --data, and nothing else")}
		}
		if *lostFiles {
			consequences, err := app.AcceptLostFiles(ctx, *data)
			return p.say(err, "%s", consequences)
		}
		if *lostKeys && (!*cluster || *emptyLedger || *replace || len(args) > 0) {
			return misuse{errors.New("--accept-lost-keys goes with --cluster, and nothing else")}
		}
		if *lostKeys {
			return p.say(app.AcceptLostKeys(ctx), "The key store is accepted as it is. A copy of a record whose key is lost will be delivered again.")
		}
		if *emptyLedger != (len(args) == 0) || !*cluster && (*emptyLedger || *replace) {
			return misuse{errors.New("name a backup's folder, or give --empty-ledger; that and --replace go with --cluster")}
		}
		if *emptyLedger {
			return p.say(app.EmptyLedger(ctx), "The ledger is empty. Every source that is still there will be read again, and no earlier duplicate is known.")
		}
		err := app.Restore(ctx, args[0], app.RestoreOptions{Data: *data, Cluster: *cluster, Replace: *replace})
		return p.say(err, "Restored. What was delivered after the backup will be delivered again if its source is still there.")
	})
}
