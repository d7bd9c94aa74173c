package sso

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/weir/weir/pkg/agent"
)

// CallbackPath is where, below the console's URL, the provider sends a browser back to.
const CallbackPath = "sso/callback"

// Attempt is the secret of one sign-in, which only its browser keeps. The state, the nonce and
// the PKCE verifier follow from it, so any control service can finish what another has begun.
type Attempt string

func (a Attempt) derive(purpose string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(purpose+" "+string(a))))
}

func (a Attempt) state() string    { return a.derive("state") }
func (a Attempt) nonce() string    { return a.derive("nonce") }
func (a Attempt) verifier() string { return a.derive("verifier") }

func (p *Provider) oauth(ctx context.Context) (*oauth2.Config, error) {
	provider, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	return &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: p.Console + CallbackPath, Scopes: append([]string{oidc.ScopeOpenID}, p.Scopes...),
	}, nil
}

// Begin starts the authorization code flow, and returns the provider's page for it.
func (p *Provider) Begin(ctx context.Context) (_ Attempt, page string, _ error) {
	config, err := p.oauth(ctx)
	if err != nil {
		return "", "", err
	}
	a := Attempt(rand.Text())
	return a, config.AuthCodeURL(a.state(), oidc.Nonce(a.nonce()), oauth2.S256ChallengeOption(a.verifier())), nil
}

// Finish returns the user whom the provider has sent back with an answer.
func (p *Provider) Finish(ctx context.Context, a Attempt, answer url.Values) (User, error) {
	if a == "" || subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(a.state())) != 1 {
		return User{}, unauthenticated("this sign-in has expired, or was not begun in this browser; begin again at %s", p.Console)
	}
	if answer.Has("error") {
		return User{}, unauthenticated("the provider has refused the sign-in, with %.100q: %.300q", answer.Get("error"), answer.Get("error_description"))
	}
	raw, err := p.redeem(ctx, a, answer.Get("code"))
	if err != nil {
		return User{}, err
	}
	token, err := p.verify(ctx, raw, p.ClientID)
	if err != nil {
		return User{}, err
	}
	if token.Nonce != a.nonce() {
		return User{}, unauthenticated("the provider's token is that of another sign-in; begin again at %s", p.Console)
	}
	if err := p.checkParty(token); err != nil {
		return User{}, err
	}
	return p.userOf(token)
}

// checkParty refuses an ID token that was issued to another client, or may have been (OpenID Connect Core, 3.1.3.7).
func (p *Provider) checkParty(token *oidc.IDToken) error {
	var claims struct {
		Party string `json:"azp"`
	}
	if err := token.Claims(&claims); err != nil {
		return unauthenticated("cannot read the claims of the provider's token: %v", err)
	}
	if claims.Party == p.ClientID || claims.Party == "" && len(token.Audience) == 1 {
		return nil
	}
	return unauthenticated(`the provider's token may be another client's: its claim "azp" must be %q, not %.100q`, p.ClientID, claims.Party)
}

// redeem exchanges a code for an ID token.
func (p *Provider) redeem(ctx context.Context, a Attempt, code string) (string, error) {
	config, err := p.oauth(ctx)
	if err != nil {
		return "", err
	}
	tokens, err := config.Exchange(oidc.ClientContext(ctx, p.HTTP), code, oauth2.VerifierOption(a.verifier()))
	if refused, is := errors.AsType[*oauth2.RetrieveError](err); is { // whose text may quote the client's secret
		return "", unauthenticated("the provider has refused to finish the sign-in, with status %d and %.100q; begin again, and if this lasts, check weir's client ID and secret",
			refused.Response.StatusCode, refused.ErrorCode)
	}
	if err != nil {
		return "", agent.Outage(fmt.Errorf("cannot get a token from the provider: %w", err))
	}
	raw, _ := tokens.Extra("id_token").(string) // verify refuses an empty one
	return raw, nil
}
