// Package auth owns users, their passwords, tokens and sessions, and finds out who is calling.
// It must not know HTTP, or which role an operation needs.
package auth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/weir/weir/internal/connect/sso"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// The callers who are no users. No user's name has brackets.
const (
	anonymous   = "(anonymous)"
	tokenHolder = "(token)"
)

// providersToken is the credential of a caller who has one. No hash looks like it.
const providersToken = "(provider)"

// signedToken matches a JSON Web Token.
var signedToken = regexp.MustCompile(`^eyJ[\w-]+\.[\w-]+\.[\w-]*$`)

// usersTimeout is how long a request waits for the store before it makes do with the
// users as they last were.
const usersTimeout = 2 * time.Second

// Caller is who makes a request.
type Caller struct {
	Name string
	Role client.Role
	// credential is the stored hash of the password or token by which the caller is known.
	credential string
}

type callerKey struct{}

// WithCaller returns a context whose operations are checked against a caller, and put down to it.
func WithCaller(ctx context.Context, who Caller) context.Context {
	return context.WithValue(journal.WithUser(ctx, who.Name), callerKey{}, who)
}

// CallerOf returns the caller of a context, who has no role if none was set.
func CallerOf(ctx context.Context) Caller {
	who, _ := ctx.Value(callerKey{}).(Caller)
	return who
}

// May reports whether the caller has at least a role.
func (c Caller) May(needed client.Role) bool {
	ranks := []client.Role{client.Viewer, client.Operator, client.Admin}
	return slices.Index(ranks, c.Role) >= slices.Index(ranks, needed)
}

// SignedIn is false for the caller of a server that needs no credentials.
func (c Caller) SignedIn() bool { return c.credential != "" }

// Scheme is a way to prove who one is.
type Scheme int

// The schemes. The zero Scheme offers no proof.
const (
	ByToken Scheme = iota + 1
	ByPassword
	BySession
)

// Credentials are what a request says of its caller.
type Credentials struct {
	Scheme Scheme
	// Name goes with a password. Secret is the token, the password or the session's cookie.
	Name, Secret string
	// Address tells callers apart, so that one's wrong guesses do not hold up another.
	Address string
	// Local means that the request was addressed to this machine's loopback interface.
	Local bool
}

// ErrUnknown refuses credentials that are missing or wrong.
var ErrUnknown = refusal.New(refusal.ErrUnauthenticated, "the credentials are missing or wrong; set WEIR_TOKEN, or WEIR_USER and WEIR_PASSWORD")

// Guard identifies callers.
type Guard struct {
	store    store.Documents
	token    string
	provider *sso.Provider
	// known lets connections be tested while the store is down.
	known atomic.Pointer[map[string]user]
	// passwords and tokens are apart, so that no token waits for a password to be hashed.
	passwords, tokens *throttle
	// outdated holds the wrong tokens that have been tried. The lock of tokens guards it.
	outdated memory
}

// NewGuard returns a guard for these users. token, if set, is one with which a caller is an admin.
func (us *Users) NewGuard(ctx context.Context, token string) (*Guard, error) {
	g := &Guard{store: us.Store, token: token, provider: us.Provider, passwords: newThrottle(), tokens: newThrottle(), outdated: memory{}}
	_, err := g.users(ctx)
	return g, err
}

// Identify returns the caller who has these credentials. It slows down whoever guesses, with a [TooSoonError].
func (g *Guard) Identify(ctx context.Context, given Credentials) (Caller, error) {
	if g.token != "" && given.Scheme == ByToken {
		if right, err := g.isOwnToken(given.Secret, given.Address); err != nil {
			return Caller{}, err
		} else if right {
			return Caller{tokenHolder, client.Admin, hashToken(g.token)}, nil
		}
	}
	if given.Scheme == ByToken && g.isProviders(given.Secret) {
		who, err := g.provider.Identify(ctx, given.Secret)
		return Caller{who.Name, client.Role(who.Role), providersToken}, err
	}
	all, err := g.users(ctx)
	if err != nil {
		return Caller{}, err
	}
	open := len(all) == 0 && g.token == "" && g.provider == nil
	switch {
	case open && given.Local:
		return Caller{Name: anonymous, Role: client.Admin}, nil
	case open:
		return Caller{}, refusal.Forbidden("with no users and no token set up, the server answers only to localhost")
	case given.Scheme == BySession:
		return g.resume(ctx, given.Secret, all)
	case given.Scheme == ByPassword:
		u := all[given.Name]
		if right, err := g.passwords.try(given.Name, given.Address, func() bool { return u.hasPassword(given.Secret) }); !right {
			return Caller{}, cmp.Or(err, ErrUnknown)
		}
		return Caller{given.Name, u.Role, u.Password}, nil
	}
	for name, u := range all {
		for _, hash := range u.Tokens {
			if given.Scheme == ByToken && same(hash, hashToken(given.Secret)) {
				return Caller{name, u.Role, hash}, nil
			}
		}
	}
	return Caller{}, ErrUnknown
}

func (g *Guard) isProviders(token string) bool {
	return g.provider != nil && signedToken.MatchString(token)
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// isOwnToken checks for the server's token, which a person has chosen, and so can be guessed as a
// password can. A user's or a provider's token is no such guess, nor is a job's outdated one each time that it comes.
func (g *Guard) isOwnToken(token, address string) (bool, error) {
	isRight := func() bool { return same(hashToken(token), hashToken(g.token)) }
	if userToken.MatchString(token) || g.isProviders(token) {
		return isRight(), nil
	}
	key := digestOf(token)
	g.tokens.mu.Lock()
	_, isOutdated := g.outdated[key]
	g.tokens.mu.Unlock()
	if isOutdated {
		return false, nil
	}
	return g.tokens.try(tokenHolder, address, func() bool {
		right := isRight()
		if !right {
			g.outdated.note(key, time.Now())
		}
		return right
	})
}

// users returns those of the store or, while that fails, those that it last had.
func (g *Guard) users(ctx context.Context) (map[string]user, error) {
	ctx, cancel := context.WithTimeout(ctx, usersTimeout)
	defer cancel()
	all, err := users.Read(ctx, g.store)
	if err != nil {
		if known := g.known.Load(); known != nil {
			return *known, nil
		}
		return nil, fmt.Errorf("read the users: %w", err)
	}
	g.known.Store(&all)
	return all, nil
}

// resume returns the caller whose cookie holds secret, with the role that the user has now.
func (g *Guard) resume(ctx context.Context, secret string, users map[string]user) (Caller, error) {
	all, err := sessions.Read(ctx, g.store)
	if err != nil {
		return Caller{}, fmt.Errorf("read the sessions: %w", err)
	}
	begun := all[hashToken(secret)]
	u := users[begun.User]
	if begun.User == tokenHolder && g.token != "" {
		u = user{Role: client.Admin, Password: hashToken(g.token)}
	}
	if begun.Role != "" && g.provider != nil {
		u = user{Role: begun.Role, Password: g.provider.Terms()}
	}
	for _, credential := range append(slices.Collect(maps.Values(u.Tokens)), u.Password) {
		if credential != "" && same(hashToken(secret+credential), begun.Proof) && time.Now().Before(begun.Ends) {
			return Caller{begun.User, u.Role, credential}, nil
		}
	}
	return Caller{}, ErrUnknown
}

// decoy makes a name that is no user's take as long to refuse as a wrong password.
var decoy = sync.OnceValue(func() []byte {
	hash, _ := bcrypt.GenerateFromPassword(nil, bcrypt.DefaultCost) // it refuses only what is too long
	return hash
})

func (u user) hasPassword(password string) bool {
	if u.Password == "" {
		_ = bcrypt.CompareHashAndPassword(decoy(), []byte(password))
		return false
	}
	return bcrypt.CompareHashAndPassword([]byte(u.Password), []byte(password)) == nil
}
