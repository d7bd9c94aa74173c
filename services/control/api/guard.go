package api

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control"
	"github.com/weir/weir/services/control/auth"
	"github.com/weir/weir/services/control/console"
)

// sessionCookie names the one that holds the secret of a browser's session. A browser shares
// cookies between the ports of a host, so two servers there need two names.
func sessionCookie(host string) string {
	return strings.TrimSuffix("weir_session_"+(&url.URL{Host: host}).Port(), "_")
}

// contentPolicy lets a page run only the console's own files, and reach only its own server.
// With trusted types required and none allowed, no string can become markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard serves the console's files, and lets only known callers through to the API.
type guard struct {
	callers *auth.Guard
	origins *http.CrossOriginProtection
	signOn  http.Handler
	next    http.Handler
}

// Guarded returns the API and the console. token, if set, is one with which a caller is an admin.
func Guarded(ctx context.Context, s *control.Service, token string) (http.Handler, error) {
	callers, err := s.Users.NewGuard(ctx, token)
	return &guard{callers: callers, origins: http.NewCrossOriginProtection(), signOn: signOnRoutes(s.Users), next: Unguarded(s)}, err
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
	if strings.HasPrefix(r.URL.Path, "/sso/") {
		w.Header().Set("Cache-Control", "no-store")
		g.signOn.ServeHTTP(w, r)
		return
	}
	who, err := g.callers.Identify(r.Context(), credentialsOf(r))
	isPage := reads && r.URL.Path == "/"
	if err == nil && !isPage && g.isForeign(r) {
		err = refusal.Forbidden("a page of another origin cannot read or change anything")
	}
	switch {
	case isPage && err == nil:
		serveAsset(w, r, "index.html")
	case isPage && errors.Is(err, auth.ErrUnknown):
		serveAsset(w, r, "login.html")
	case err == nil:
		w.Header().Set("Cache-Control", "no-store")
		g.next.ServeHTTP(w, r.WithContext(auth.WithCaller(r.Context(), who)))
	default:
		if statusOf(err) == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		if early, is := errors.AsType[auth.TooSoonError](err); is {
			w.Header().Set("Retry-After", strconv.Itoa(early.Seconds))
		}
		WriteProblem(w, statusOf(err), err.Error())
	}
}

// isForeign also covers reading, since a browser sends the cookie from the site's other ports.
func (g *guard) isForeign(r *http.Request) bool {
	return strings.HasSuffix(r.Header.Get("Sec-Fetch-Site"), "-site") || g.origins.Check(r) != nil
}

// credentialsOf takes a cookie only from a request that has no other credentials.
func credentialsOf(r *http.Request) auth.Credentials {
	given := auth.Credentials{Address: addressOf(r), Local: IsLoopback(r.Host)}
	header := r.Header.Get("Authorization")
	if token, isBearer := strings.CutPrefix(header, "Bearer "); isBearer {
		given.Scheme, given.Secret = auth.ByToken, token
	} else if name, password, isBasic := r.BasicAuth(); isBasic {
		given.Name = name
		given.Scheme, given.Secret = auth.ByPassword, password
	} else if cookie, err := r.Cookie(sessionCookie(r.Host)); err == nil && header == "" {
		given.Scheme, given.Secret = auth.BySession, cookie.Value
	}
	return given
}

// addressOf tells callers apart. A proxy on the same network may name its client. Whoever
// lies about that still meets the limit for the name.
func addressOf(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // those that have none count as one
	address := networkOf(peer.Addr())
	forwarded := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	if peer.Addr().IsLoopback() || peer.Addr().IsPrivate() {
		client, _ := netip.ParseAddr(strings.TrimSpace(forwarded[strings.LastIndexByte(forwarded, ',')+1:])) // so do those that are not addresses
		address += " for " + networkOf(client)
	}
	return address
}

// networkOf goes by the /64 of an IPv6 address, all of which one machine can use.
func networkOf(address netip.Addr) string {
	address = address.Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64)) // the length fits
	return network.String()
}

// IsLoopback reports whether a host, with or without a port, can only be this machine.
func IsLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

func restrictBrowsers(header http.Header) {
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
}

// serveAsset answers with a file of the console. They hold no data, so anyone may have them.
func serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	content, err := fs.ReadFile(console.Assets, name)
	if err != nil {
		WriteProblem(w, http.StatusNotFound, "the console has no such file")
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", strconv.Quote(store.Checksum(content)[:16]))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

type identity struct {
	Name string      `json:"name"`
	Role client.Role `json:"role"`
	// SignedIn is false on a server that needs no credentials.
	SignedIn    bool `json:"signed_in"`
	OnlyReplays bool `json:"only_replays" doc:"This is weir run, which starts no run but replays."`
}

type (
	browser struct {
		Origin        string `header:"Origin"`
		Authorization string `header:"Authorization" hidden:"true"`
		// cookie has the name of the server's own, and its secret if the browser has one.
		cookie http.Cookie
	}
	cookieChange struct {
		Cookie http.Cookie `header:"Set-Cookie"`
	}
)

func (b *browser) Resolve(ctx huma.Context) []error {
	b.cookie.Name = sessionCookie(ctx.Host())
	if sent, err := huma.ReadCookie(ctx, b.cookie.Name); err == nil {
		b.cookie.Value = sent.Value
	}
	return nil
}

func (b *browser) give(secret string, life time.Duration) *cookieChange {
	return &cookieChange{newCookie(b.cookie.Name, secret, life, b.Origin)}
}

// newCookie takes the scheme from the page's URL, since TLS may end at a proxy. The cookie comes with a link from
// another site, which opens the console. Any other request from there is refused.
func newCookie(name, value string, life time.Duration, page string) http.Cookie {
	return http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(page, "https://"),
	}
}

func addSessionRoutes(api *router, s *control.Service) {
	register(api, op(viewer, "POST /session", "Exchange credentials for a browser's cookie"),
		func(ctx context.Context, b *browser) (*cookieChange, error) {
			if !auth.CallerOf(ctx).SignedIn() || b.Authorization == "" {
				return nil, asProblem(ctx, refusal.Conflict("a session begins with a user's password or a token"))
			}
			secret, err := s.Users.SignIn(ctx)
			return b.give(secret, auth.SessionLife), asProblem(ctx, err)
		})
	register(api, op(viewer, "DELETE /session", "End the session of a cookie"),
		func(ctx context.Context, b *browser) (*cookieChange, error) {
			return b.give("", -time.Second), asProblem(ctx, s.Users.SignOut(ctx, b.cookie.Value))
		})
	route(api, op(viewer, "GET /session", "Say who is calling"),
		func(ctx context.Context, _ *nothing) (identity, error) {
			who := auth.CallerOf(ctx)
			return identity{who.Name, who.Role, who.SignedIn(), s.Starter.OnlyReplays}, nil
		})
}
