package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/weir/weir/internal/connect/sso"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// Users keeps the users and their sessions.
type Users struct {
	Store interface {
		store.Documents
		journal.Store
	}
	// Provider is nil unless there is single sign-on.
	Provider *sso.Provider
}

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

// userToken matches those that NewToken makes.
var userToken = regexp.MustCompile(`^weir_[A-Z2-7]{26,}$`)

func hashToken(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

func describeUser(name string, u user) client.User {
	return client.User{Name: name, Role: u.Role, Tokens: append([]string{}, slices.Sorted(maps.Keys(u.Tokens))...)}
}

// Exist reports whether any have been set up.
func (us *Users) Exist(ctx context.Context) (bool, error) {
	all, err := us.List(ctx)
	return len(all) > 0, err
}

// List returns the users by name.
func (us *Users) List(ctx context.Context) (listed []client.User, err error) {
	all, err := users.Read(ctx, us.Store)
	if err != nil {
		return nil, fmt.Errorf("read the users: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		listed = append(listed, describeUser(name, all[name]))
	}
	return listed, nil
}

// change changes one user, whom edit may add or remove, and never leaves no admin.
func (us *Users) change(ctx context.Context, name, what string, edit func(all map[string]user) error) error {
	if who := CallerOf(ctx); who.Role != client.Admin && who.Name != name {
		return refusal.Forbidden("only an admin may change another user")
	}
	err := users.Change(ctx, us.Store, func(all map[string]user) error {
		if err := edit(all); err != nil {
			return err
		}
		if !slices.ContainsFunc(slices.Collect(maps.Values(all)), func(u user) bool { return u.Role == client.Admin }) {
			return refusal.Conflict("that would leave no admin among the users")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return journal.Change(ctx, us.Store, journal.About{}, "%s %s", what, name)
}

// Set adds a user, or changes a role or a password.
func (us *Users) Set(ctx context.Context, change client.UserChange) (changed client.User, err error) {
	var hash []byte
	switch length := len(change.Password); {
	case change.Role != "" && CallerOf(ctx).Role != client.Admin:
		return changed, refusal.Forbidden("only an admin may give a role")
	case length > 0 && (length < minPassword || length > maxPassword):
		return changed, refusal.Invalid("a password has %d to %d bytes", minPassword, maxPassword)
	case length > 0:
		hash, _ = bcrypt.GenerateFromPassword([]byte(change.Password), bcrypt.DefaultCost) // it refuses only the length
	}
	what := "set the user"
	if change.Role != "" {
		what = "gave the role " + string(change.Role) + " to"
	}
	err = us.change(ctx, change.Name, what, func(all map[string]user) error {
		u, known := all[change.Name]
		switch {
		case !known && change.Role == "":
			return refusal.Invalid("a new user needs a role")
		case len(all) == 0 && hash == nil && journal.User(ctx) == anonymous:
			return refusal.Invalid("the first user needs a password, since every request will need credentials from then on")
		case !known:
			u.Tokens = map[string]string{}
		}
		u.Role = cmp.Or(change.Role, u.Role)
		u.Password = cmp.Or(string(hash), u.Password)
		all[change.Name] = u
		changed = describeUser(change.Name, u)
		return nil
	})
	return changed, err
}

func requireUser(all map[string]user, name string) error {
	if _, known := all[name]; !known {
		return refusal.NotFound("there is no user %q", name)
	}
	return nil
}

// Remove removes a user.
func (us *Users) Remove(ctx context.Context, name string) error {
	return us.change(ctx, name, "removed the user", func(all map[string]user) error {
		defer delete(all, name)
		return requireUser(all, name)
	})
}

// NewToken makes a token for a user. Only its hash is kept.
func (us *Users) NewToken(ctx context.Context, owner, name string) (string, error) {
	token := "weir_" + rand.Text()
	return token, us.change(ctx, owner, "made the token "+name+" of", func(all map[string]user) error {
		if err := requireUser(all, owner); err != nil {
			return err
		}
		all[owner].Tokens[name] = hashToken(token)
		if len(all[owner].Tokens) > maxTokens {
			return refusal.Conflict("a user has at most %d tokens", maxTokens)
		}
		return nil
	})
}

// RevokeToken removes a token of a user.
func (us *Users) RevokeToken(ctx context.Context, owner, name string) error {
	return us.change(ctx, owner, "revoked the token "+name+" of", func(all map[string]user) error {
		if all[owner].Tokens[name] == "" {
			return refusal.NotFound("%s has no token %q", owner, name)
		}
		delete(all[owner].Tokens, name)
		return nil
	})
}

const (
	// SessionLife is how long a browser stays signed in.
	SessionLife = 12 * time.Hour
	// maxSessions is for one user, whose oldest gives way.
	maxSessions = 20
)

// session is a browser that has signed in. It is stored under the hash of its cookie, so
// that every control service knows it and the store holds nothing to sign in with.
type session struct {
	User string    `json:"user"`
	Ends time.Time `json:"ends"`
	// Proof ties it to the password or token that began it, and ends it with that.
	Proof string `json:"proof"`
	// Role is set for a provider's user, of whom nothing else is stored. The provider's terms stand for the password.
	Role client.Role `json:"role,omitempty"`
}

const sessions = store.Catalog[session]("sessions")

// SignIn begins a session of the caller, and returns the secret for its cookie.
func (us *Users) SignIn(ctx context.Context) (string, error) {
	who := CallerOf(ctx)
	if who.credential == providersToken {
		return "", refusal.Conflict("a session would outlast the provider's token; use single sign-on")
	}
	return us.begin(ctx, session{User: who.Name}, who.credential)
}

// SignOn is SignIn for a user whom the provider has sent.
func (us *Users) SignOn(ctx context.Context, who sso.User) (string, error) {
	return us.begin(ctx, session{User: who.Name, Role: client.Role(who.Role)}, us.Provider.Terms())
}

func (us *Users) begin(ctx context.Context, begun session, credential string) (string, error) {
	secret := rand.Text()
	now := time.Now().UTC()
	begun.Ends = now.Add(SessionLife)
	begun.Proof = hashToken(secret + credential)
	return secret, sessions.Change(ctx, us.Store, func(all map[string]session) error {
		maps.DeleteFunc(all, func(_ string, old session) bool { return old.Ends.Before(now) })
		own := slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(key string) bool { return all[key].User != begun.User })
		if len(own) >= maxSessions {
			delete(all, slices.MinFunc(own, func(a, b string) int { return all[a].Ends.Compare(all[b].Ends) }))
		}
		all[hashToken(secret)] = begun
		return nil
	})
}

// SignOut ends the session that has a secret.
func (us *Users) SignOut(ctx context.Context, secret string) error {
	return sessions.Change(ctx, us.Store, func(all map[string]session) error {
		delete(all, hashToken(secret))
		return nil
	})
}
