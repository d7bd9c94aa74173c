// Package sso tests single sign-on and TLS against a provider that is not weir's own.
package sso

import (
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/connect/sso"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/services/control"
	"github.com/weir/weir/services/control/api"
)

const ownToken = "the-servers-own"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// site is a provider, and two control services on one store, which take the requests by turns.
type site struct {
	*testing.T
	provider *mockoidc.MockOIDC
	url      string
	config   control.Config
	services atomic.Pointer[[2]http.Handler]
	requests atomic.Int64
}

func newProvider(t *testing.T) *mockoidc.MockOIDC {
	provider := must(mockoidc.Run())
	t.Cleanup(func() { _ = provider.Server.Close() })
	return provider
}

func newSite(t *testing.T) *site {
	t.Parallel()
	kept := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db")))
	t.Cleanup(func() { kept.Close() })
	s := &site{T: t, provider: newProvider(t)}
	s.config = control.Config{Store: kept, Cache: &run.Cache{Store: kept, System: must(system.Load(""))}}
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.services.Load()[s.requests.Add(1)%2].ServeHTTP(w, r)
	}))
	t.Cleanup(balancer.Close)
	s.url = balancer.URL
	s.restart(func(*sso.Provider) {})
	return s
}

// restart replaces the control services by some whose settings are changed.
func (s *site) restart(change func(*sso.Provider)) {
	var services [2]http.Handler
	for i := range services {
		service := control.New(s.config)
		service.Users.Provider = &sso.Provider{
			Issuer: s.provider.Issuer(), ClientID: s.provider.ClientID, ClientSecret: s.provider.ClientSecret, HTTP: http.DefaultClient,
			Console: s.url + "/", Scopes: []string{"groups"}, Audience: "weir-api", NameClaim: "sub", RoleClaim: "groups",
			Roles: []sso.Role{{Name: "admin", Values: []string{"mediation"}}, {Name: "operator", Values: []string{"noc"}}, {Name: "viewer", Values: []string{"staff"}}},
		}
		change(service.Users.Provider)
		services[i] = must(api.Guarded(s.Context(), service, ownToken))
	}
	s.services.Store(&services)
}

// tokenOf returns a bearer token of the viewer ada, but for some claims.
func tokenOf(provider *mockoidc.MockOIDC, changed jwt.MapClaims) string {
	return must(provider.Keypair.SignJWT(claimsOf(provider, changed)))
}

func claimsOf(provider *mockoidc.MockOIDC, changed jwt.MapClaims) jwt.MapClaims {
	claims := jwt.MapClaims{"iss": provider.Issuer(), "aud": "weir-api", "sub": "ada", "exp": time.Now().Add(time.Hour).Unix(), "groups": []string{"staff"}}
	maps.Copy(claims, changed)
	return claims
}

// caller keeps cookies, and follows no redirect by itself.
type caller struct {
	*site
	web   *http.Client
	token string
}

func (s *site) newCaller(token string) caller {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return caller{s, &http.Client{Jar: must(cookiejar.New(nil)), CheckRedirect: stay}, token}
}

// expect checks an answer's status and a part of its body, and returns where it redirects to.
func (c caller) expect(method, address string, status int, part string) *url.URL {
	c.Helper()
	request := must(http.NewRequestWithContext(c.Context(), method, address, nil))
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	answer := must(c.web.Do(request))
	defer answer.Body.Close()
	body := string(must(io.ReadAll(answer.Body)))
	if answer.StatusCode != status || !strings.Contains(body, part) || strings.Contains(body, c.provider.ClientSecret) {
		c.Fatalf("%s %s: expected %d with %q and no secret, but got %d %s", method, address, status, part, answer.StatusCode, body)
	}
	return must(url.Parse(answer.Header.Get("Location")))
}

func (c caller) expectSession(status int, part string) {
	c.Helper()
	c.expect("GET", c.url+"/v1/session", status, part)
}

// begin returns the provider's page.
func (c caller) begin(page string) *url.URL {
	c.Helper()
	return c.expect("GET", c.url+"/sso/begin?page="+url.QueryEscape(page), http.StatusSeeOther, "")
}

// authorize signs ada in at the provider, and returns the address that it sends her back to.
func (c caller) authorize(page *url.URL, groups ...string) string {
	c.Helper()
	c.provider.QueueUser(&mockoidc.MockUser{Subject: "ada", Groups: groups})
	return c.expect("GET", page.String(), http.StatusFound, "").String()
}
