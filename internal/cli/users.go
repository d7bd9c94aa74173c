package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weir/weir/pkg/client"
)

func (a *app) usersCommand() *cobra.Command {
	simple := func(use, short string, work func(context.Context, *client.Client, []string) error) *cobra.Command {
		return a.onEither(&cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(strings.Count(use, " "))}).do(work)
	}
	return group("users", "Manage who may call the API", a.usersSetCommand(), a.usersListCommand(),
		simple("remove USER", "Remove a user", func(ctx context.Context, c *client.Client, args []string) error {
			return a.say(c.RemoveUser(ctx, args[0]), "Removed %s.", args[0])
		}),
		simple("token USER NAME", "Make a token, and print it this once", func(ctx context.Context, c *client.Client, args []string) error {
			token, err := c.NewToken(ctx, args[0], args[1])
			return a.say(err, "%s", token)
		}),
		simple("revoke USER NAME", "Revoke a token", func(ctx context.Context, c *client.Client, args []string) error {
			return a.say(c.RevokeToken(ctx, args[0], args[1]), "Revoked %s.", args[1])
		}))
}

func (a *app) usersSetCommand() *cobra.Command {
	command := &cobra.Command{Use: "set USER", Short: "Add a user, or change a role or a password", Args: oneArgument("the user's name")}
	var change client.UserChange
	command.Flags().StringVar((*string)(&change.Role), "role", "", "viewer, operator or admin")
	withPassword := command.Flags().Bool("password", false, "read a password from the terminal, or from standard input")
	command.MarkFlagsOneRequired("role", "password")
	return a.onEither(command).do(func(ctx context.Context, c *client.Client, args []string) (err error) {
		change.Name = args[0]
		if *withPassword {
			if change.Password, err = a.readPassword(); err != nil || change.Password == "" {
				return errors.Join(errors.New("no password was given"), err)
			}
		}
		user, err := c.SetUser(ctx, change)
		return a.say(err, "%s has the role %s.", user.Name, user.Role)
	})
}

func (a *app) readPassword() (string, error) {
	if terminal := int(os.Stdin.Fd()); term.IsTerminal(terminal) {
		fmt.Fprint(a.stderr, "Password: ")
		defer fmt.Fprintln(a.stderr)
		typed, err := term.ReadPassword(terminal)
		return string(typed), err
	}
	lines := bufio.NewScanner(io.LimitReader(os.Stdin, 1<<10))
	lines.Scan()
	return lines.Text(), lines.Err()
}

func (a *app) usersListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the users", Args: cobra.NoArgs}
	users := newListing(a, command, "USER ROLE TOKENS", "There are no users.", func(u client.User) []any {
		return []any{u.Name, u.Role, strings.Join(u.Tokens, ", ")}
	})
	return a.onEither(command).do(func(ctx context.Context, c *client.Client, _ []string) error { return users.print(c.Users(ctx)) })
}
