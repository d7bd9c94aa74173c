package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"golang.org/x/crypto/bcrypt"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

const (
	minPassword = 10
	maxPassword = 72 // bcrypt's limit
	maxTokens   = 100
)

// user is the stored form of a [client.User].
type user struct {
	Role client.Role `json:"role"`
	// Password is a bcrypt hash, or empty for a user who has only tokens.
	Password string `json:"password,omitempty"`
	// Tokens holds the SHA-256 of each, by name. They are too random to need a slow hash.
	Tokens map[string]string `json:"tokens"`
}

const users = store.Catalog[user]("users")

// userToken matches those that newToken makes.
var userToken = regexp.MustCompile(`^weir_[A-Z2-7]{26,}$`)

func hashToken(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

func describeUser(name string, u user) client.User {
	return client.User{Name: name, Role: u.Role, Tokens: append([]string{}, slices.Sorted(maps.Keys(u.Tokens))...)}
}

// HasUsers reports whether any have been set up.
func (s *Service) HasUsers(ctx context.Context) (bool, error) {
	all, err := users.Read(ctx, s.Store)
	return len(all) > 0, err
}

func (s *Service) listUsers(ctx context.Context) (listed []client.User, err error) {
	all, err := users.Read(ctx, s.Store)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		listed = append(listed, describeUser(name, all[name]))
	}
	return listed, err
}

// changeUser changes one user, whom change may add or remove, and never leaves no admin.
func (s *Service) changeUser(ctx context.Context, name, what string, change func(all map[string]user) error) error {
	if who := callerOf(ctx); who.role != client.Admin && who.name != name {
		return refuse(http.StatusForbidden, "only an admin may change another user")
	}
	err := users.Change(ctx, s.Store, func(all map[string]user) error {
		if err := change(all); err != nil {
			return err
		}
		if !slices.ContainsFunc(slices.Collect(maps.Values(all)), func(u user) bool { return u.Role == client.Admin }) {
			return conflict("that would leave no admin among the users")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.changed(ctx, about{}, "%s %s", what, name)
}

func (s *Service) setUser(ctx context.Context, change client.UserChange) (changed client.User, err error) {
	var hash []byte
	switch length := len(change.Password); {
	case change.Role != "" && callerOf(ctx).role != client.Admin:
		return changed, refuse(http.StatusForbidden, "only an admin may give a role")
	case length > 0 && (length < minPassword || length > maxPassword):
		return changed, invalid("a password has %d to %d bytes", minPassword, maxPassword)
	case length > 0:
		hash, _ = bcrypt.GenerateFromPassword([]byte(change.Password), bcrypt.DefaultCost) // it refuses only the length
	}
	what := "set the user"
	if change.Role != "" {
		what = "gave the role " + string(change.Role) + " to"
	}
	err = s.changeUser(ctx, change.Name, what, func(all map[string]user) error {
		u, known := all[change.Name]
		switch {
		case !known && change.Role == "":
			return invalid("a new user needs a role")
		case len(all) == 0 && hash == nil && callerOf(ctx).name == anonymous:
			return invalid("the first user needs a password, since every request will need credentials from then on")
		case !known:
			u.Tokens = map[string]string{}
		}
		u.Role = cmp.Or(change.Role, u.Role)
		u.Password = cmp.Or(string(hash), u.Password)
		all[change.Name], changed = u, describeUser(change.Name, u)
		return nil
	})
	return changed, err
}

func requireUser(all map[string]user, name string) error {
	if _, known := all[name]; !known {
		return missing("there is no user %q", name)
	}
	return nil
}

func (s *Service) removeUser(ctx context.Context, name string) error {
	return s.changeUser(ctx, name, "removed the user", func(all map[string]user) error {
		defer delete(all, name)
		return requireUser(all, name)
	})
}

func (s *Service) newToken(ctx context.Context, owner, name string) (string, error) {
	token := "weir_" + rand.Text()
	return token, s.changeUser(ctx, owner, "made the token "+name+" of", func(all map[string]user) error {
		if err := requireUser(all, owner); err != nil {
			return err
		}
		all[owner].Tokens[name] = hashToken(token)
		if len(all[owner].Tokens) > maxTokens {
			return conflict("a user has at most %d tokens", maxTokens)
		}
		return nil
	})
}

func (s *Service) revokeToken(ctx context.Context, owner, name string) error {
	return s.changeUser(ctx, owner, "revoked the token "+name+" of", func(all map[string]user) error {
		if all[owner].Tokens[name] == "" {
			return missing("%s has no token %q", owner, name)
		}
		delete(all[owner].Tokens, name)
		return nil
	})
}
