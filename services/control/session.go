package control

import (
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

const (
	sessionCookie = "weir_session"
	sessionLife   = 12 * time.Hour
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
}

const sessions = store.Catalog[session]("sessions")

type identity struct {
	Name string      `json:"name"`
	Role client.Role `json:"role"`
	// SignedIn is false on a server that needs no credentials.
	SignedIn    bool `json:"signed_in"`
	OnlyReplays bool `json:"only_replays" doc:"This is weir run, which starts no run but replays."`
}

func (s *Service) identityOf(ctx context.Context) identity {
	who := callerOf(ctx)
	return identity{who.name, who.role, who.credential != "", s.OnlyReplays}
}

type (
	browser struct {
		Origin        string `header:"Origin"`
		Authorization string `header:"Authorization" hidden:"true"`
		Cookie        string `cookie:"weir_session"`
	}
	cookieChange struct {
		Cookie http.Cookie `header:"Set-Cookie"`
	}
)

// give takes the page's origin for the scheme, since TLS ends at a proxy.
func (b *browser) give(secret string, life time.Duration) *cookieChange {
	return &cookieChange{http.Cookie{
		Name: sessionCookie, Value: secret, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: strings.HasPrefix(b.Origin, "https://"),
	}}
}

func (s *Service) signIn(ctx context.Context, b *browser) (*cookieChange, error) {
	who := callerOf(ctx)
	secret := rand.Text()
	now := time.Now().UTC()
	if who.credential == "" || b.Authorization == "" {
		return nil, asProblem(ctx, conflict("a session begins with a user's password or a token"))
	}
	err := sessions.Change(ctx, s.Store, func(all map[string]session) error {
		maps.DeleteFunc(all, func(_ string, old session) bool { return old.Ends.Before(now) })
		own := slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(key string) bool { return all[key].User != who.name })
		if len(own) >= maxSessions {
			delete(all, slices.MinFunc(own, func(a, b string) int { return all[a].Ends.Compare(all[b].Ends) }))
		}
		all[hashToken(secret)] = session{who.name, now.Add(sessionLife), hashToken(secret + who.credential)}
		return nil
	})
	return b.give(secret, sessionLife), asProblem(ctx, err)
}

func (s *Service) signOut(ctx context.Context, b *browser) (*cookieChange, error) {
	err := sessions.Change(ctx, s.Store, func(all map[string]session) error {
		delete(all, hashToken(b.Cookie))
		return nil
	})
	return b.give("", -time.Second), asProblem(ctx, err)
}

// resume returns the caller whose cookie holds secret, with the role that the user has now.
func (g *guard) resume(ctx context.Context, secret string, users map[string]user) (caller, error) {
	all, err := sessions.Read(ctx, g.Store)
	if err != nil {
		return caller{}, err
	}
	begun := all[hashToken(secret)]
	u := users[begun.User]
	if begun.User == tokenHolder && g.token != "" {
		u = user{Role: client.Admin, Password: hashToken(g.token)}
	}
	for _, credential := range append(slices.Collect(maps.Values(u.Tokens)), u.Password) {
		if credential != "" && same(hashToken(secret+credential), begun.Proof) && time.Now().Before(begun.Ends) {
			return caller{begun.User, u.Role, credential}, nil
		}
	}
	return caller{}, errUnknown
}
