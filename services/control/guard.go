package control

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/weir/weir/pkg/client"
)

// The callers who are no users. No user's name has brackets.
const (
	anonymous   = "(anonymous)"
	tokenHolder = "(token)"
)

// usersTimeout is how long a request waits for the store before it makes do with the
// users as they last were.
const usersTimeout = 2 * time.Second

type caller struct {
	name string
	role client.Role
	// credential is the stored hash of the password or token by which the caller is known.
	credential string
}

type callerKey struct{}

// WithUser returns a context whose operations are put down to a user, who may do anything.
func WithUser(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, callerKey{}, caller{name: name, role: client.Admin})
}

func callerOf(ctx context.Context) caller {
	who, _ := ctx.Value(callerKey{}).(caller)
	return who
}

func (c caller) may(needed client.Role) bool {
	ranks := []client.Role{client.Viewer, client.Operator, client.Admin}
	return slices.Index(ranks, c.role) >= slices.Index(ranks, needed)
}

// guard finds out who is calling.
type guard struct {
	*Service
	token   string
	next    http.Handler
	origins *http.CrossOriginProtection
	// known lets connections be tested while the store is down.
	known atomic.Pointer[map[string]user]
	// passwords and tokens are apart, so that no token waits for a password to be hashed.
	passwords, tokens *throttle
	// outdated holds the wrong tokens that have been tried. The lock of tokens guards it.
	outdated memory
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	restrictBrowsers(w.Header())
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	if name, isAsset := strings.CutPrefix(r.URL.Path, "/console/"); isAsset && reads {
		serveAsset(w, r, name)
		return
	} else if r.URL.Path == "/favicon.ico" && reads { // which a browser asks for beside any answer of the API
		serveAsset(w, r, "icon.svg")
		return
	}
	who, err := g.identify(r)
	isPage := reads && r.URL.Path == "/"
	if err == nil && !isPage && g.isForeign(r) {
		err = refuse(http.StatusForbidden, "a page of another origin cannot read or change anything")
	}
	switch {
	case isPage && err == nil:
		serveAsset(w, r, "index.html")
	case isPage && errors.Is(err, errUnknown):
		serveAsset(w, r, "login.html")
	case err == nil:
		w.Header().Set("Cache-Control", "no-store")
		g.next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, who)))
	default:
		if statusOf(err) == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		if early, is := errors.AsType[tooSoon](err); is {
			w.Header().Set("Retry-After", strconv.Itoa(early.seconds))
		}
		WriteProblem(w, statusOf(err), err.Error())
	}
}

// isForeign also covers reading, since a browser sends the cookie from the site's other ports.
func (g *guard) isForeign(r *http.Request) bool {
	return strings.HasSuffix(r.Header.Get("Sec-Fetch-Site"), "-site") || g.origins.Check(r) != nil
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

var errUnknown = refuse(http.StatusUnauthorized, "the credentials are missing or wrong; set WEIR_TOKEN, or WEIR_USER and WEIR_PASSWORD")

func (g *guard) identify(r *http.Request) (caller, error) {
	token, hasToken := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if g.token != "" && hasToken {
		if right, err := g.isOwnToken(token, addressOf(r)); err != nil {
			return caller{}, err
		} else if right {
			return caller{tokenHolder, client.Admin, hashToken(g.token)}, nil
		}
	}
	all, err := g.users(r.Context())
	switch open := len(all) == 0 && g.token == ""; {
	case err != nil:
		return caller{}, err
	case open && IsLoopback(r.Host):
		return caller{name: anonymous, role: client.Admin}, nil
	case open:
		return caller{}, refuse(http.StatusForbidden, "with no users and no token set up, the server answers only to localhost")
	}
	if cookie, err := r.Cookie(sessionCookie); err == nil && r.Header.Get("Authorization") == "" {
		return g.resume(r.Context(), cookie.Value, all)
	}
	if name, password, isBasic := r.BasicAuth(); isBasic {
		u := all[name]
		if right, err := g.passwords.try(name, addressOf(r), func() bool { return u.hasPassword(password) }); !right {
			return caller{}, cmp.Or(err, errUnknown)
		}
		return caller{name, u.Role, u.Password}, nil
	}
	for name, u := range all {
		for _, hash := range u.Tokens {
			if hasToken && same(hash, hashToken(token)) {
				return caller{name, u.Role, hash}, nil
			}
		}
	}
	return caller{}, errUnknown
}

// isOwnToken checks for the server's token, which a person has chosen, and so can be guessed as a
// password can. A user's token is no such guess, and nor is a job's outdated one each time that it comes.
func (g *guard) isOwnToken(token, address string) (bool, error) {
	isRight := func() bool { return same(hashToken(token), hashToken(g.token)) }
	if userToken.MatchString(token) {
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

func (g *guard) users(ctx context.Context) (map[string]user, error) {
	ctx, cancel := context.WithTimeout(ctx, usersTimeout)
	defer cancel()
	all, err := users.Read(ctx, g.Store)
	if err == nil {
		g.known.Store(&all)
	} else if known := g.known.Load(); known != nil {
		return *known, nil
	}
	return all, err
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

// IsLoopback reports whether a host, with or without a port, can only be this machine.
func IsLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// WriteProblem answers a request as the API's own errors do.
func WriteProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(client.Problem{Status: status, Title: http.StatusText(status), Detail: detail}) // the caller has gone
}
