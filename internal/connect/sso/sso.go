// Package sso is weir's side of OpenID Connect: it asks a provider who someone is, and gives them
// the role that a claim names. It stores nothing, and must not know local users or sessions.
package sso

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/pkg/agent"
)

// Provider is an OpenID provider, and how weir is registered there.
type Provider struct {
	Issuer                 string
	ClientID, ClientSecret string
	// Console is the URL at which browsers reach the console, with a slash at its end.
	Console string
	Scopes  []string
	// Audience is that of the bearer tokens which are meant for the API.
	Audience             string
	NameClaim, RoleClaim string
	// Roles has the highest first.
	Roles []Role
	HTTP  *http.Client

	discovered atomic.Pointer[oidc.Provider]
}

// Role is one of weir's, and the values of the role claim that give it.
type Role struct {
	Name   string
	Values []string
}

// Terms changes with any setting that decides who has which role.
func (p *Provider) Terms() string {
	return fmt.Sprintf("%q", []any{p.Issuer, p.ClientID, p.NameClaim, p.RoleClaim, p.Roles})
}

// discover waits for the first use, so that a provider that is down keeps no local user out.
func (p *Provider) discover(ctx context.Context) (*oidc.Provider, error) {
	if known := p.discovered.Load(); known != nil {
		return known, nil
	}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, p.HTTP), p.Issuer)
	if err != nil {
		return nil, agent.Outage(fmt.Errorf("cannot read the configuration of the provider %s: %.300s", p.Issuer, err.Error()))
	}
	p.discovered.Store(found)
	return found, nil
}

// Identify returns the user of a bearer token.
func (p *Provider) Identify(ctx context.Context, bearer string) (User, error) {
	token, err := p.verify(ctx, bearer, p.Audience)
	if err != nil {
		return User{}, err
	}
	return p.userOf(token)
}

// verify checks a token's signature, issuer, audience and expiry, and that it is no logout's.
func (p *Provider) verify(ctx context.Context, raw, audience string) (*oidc.IDToken, error) {
	provider, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	token, err := provider.Verifier(&oidc.Config{ClientID: audience}).Verify(ctx, raw)
	if err != nil {
		return nil, unauthenticated("the provider's token is not valid here: %.300s", err.Error())
	}
	if isLogout(raw, token) {
		return nil, unauthenticated("the provider's token tells of a logout, and signs nobody in")
	}
	return token, nil
}

// logoutEvent is in each token of OpenID Connect Back-Channel Logout, which may be signed and addressed as an ID token is.
const logoutEvent = "http://schemas.openid.net/event/backchannel-logout"

func isLogout(raw string, token *oidc.IDToken) bool {
	var header struct {
		Type string `json:"typ"`
	}
	var claims struct {
		Events map[string]any `json:"events"`
	}
	// The token has been verified, so a fault here is only a value of another form than a logout's.
	encoded, _, _ := strings.Cut(raw, ".")
	text, _ := base64.RawURLEncoding.DecodeString(encoded)
	_ = json.Unmarshal(text, &header)
	_ = token.Claims(&claims)
	_, hasEvent := claims.Events[logoutEvent]
	return hasEvent || strings.TrimPrefix(strings.ToLower(header.Type), "application/") == "logout+jwt"
}

func unauthenticated(format string, args ...any) error {
	return refusal.New(refusal.ErrUnauthenticated, format, args...)
}
