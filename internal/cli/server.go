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
	command.RunE = action(func(ctx context.Context, args []string) error {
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
	return command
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
