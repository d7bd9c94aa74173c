package sso

import (
	"net/http"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/weir/weir/internal/connect/sso"
)

func TestASignOnBeginsOnOneServiceAndHoldsOnAll(t *testing.T) {
	s := newSite(t)
	b := s.newCaller("")
	b.expectSession(http.StatusUnauthorized, "")
	page := b.begin("//elsewhere.invalid/ecs?code=A%20B\r\n")
	if method := page.Query().Get("code_challenge_method"); method != "S256" {
		t.Errorf("the method of PKCE is %q", method)
	}
	back := b.authorize(page, "staff", "noc", "other")
	if at := b.expect("GET", back, http.StatusSeeOther, ""); at.String() != s.url+"/#//elsewhere.invalid/ecs?code=A%20B" {
		t.Errorf("the browser has come to %s", at)
	}
	for range 2 {
		b.expectSession(http.StatusOK, `"name":"sso:ada","role":"operator","signed_in":true`)
	}
	b.expect("GET", back, http.StatusUnauthorized, "begin again")
	b.expect("GET", s.url+"/v1/users", http.StatusForbidden, "needs the role admin")
	b.expect("DELETE", s.url+"/v1/session", http.StatusNoContent, "")
	b.expectSession(http.StatusUnauthorized, "")
}

func TestASessionOutlastsTheProviderButNotAChangeOfRoles(t *testing.T) {
	s := newSite(t)
	b := s.newCaller("")
	b.expect("GET", b.authorize(b.begin(""), "mediation"), http.StatusSeeOther, "")
	must(0, s.provider.Server.Close())
	s.restart(func(*sso.Provider) {})
	b.expectSession(http.StatusOK, `"role":"admin"`)
	s.newCaller(ownToken).expectSession(http.StatusOK, `"role":"admin"`)
	s.newCaller(tokenOf(s.provider, nil)).expectSession(http.StatusServiceUnavailable, "cannot read the configuration of the provider")
	s.restart(func(p *sso.Provider) { p.Roles[0].Values = []string{"others"} })
	b.expectSession(http.StatusUnauthorized, "")
}

func TestAnAnswerToAnotherAttemptIsRefused(t *testing.T) {
	for parameter, want := range map[string]string{"state": "not begun in this browser", "nonce": "another sign-in", "code_challenge": "invalid_grant"} {
		t.Run(parameter, func(t *testing.T) {
			b := newSite(t).newCaller("")
			other := b.begin("").Query()
			page := b.begin("")
			query := page.Query()
			query.Set(parameter, other.Get(parameter))
			page.RawQuery = query.Encode()
			b.expect("GET", b.authorize(page, "mediation"), http.StatusUnauthorized, want)
			b.expectSession(http.StatusUnauthorized, "")
		})
	}
}

// sharedUser is one whose ID token is for another audience too.
type sharedUser struct {
	*mockoidc.MockUser
	party string
}

func (u sharedUser) Claims(_ []string, claims *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	claims.Audience = append(claims.Audience, "other")
	return struct {
		*mockoidc.IDTokenClaims
		Party  string   `json:"azp,omitempty"`
		Groups []string `json:"groups"`
	}{claims, u.party, u.Groups}, nil
}

func TestAnIDTokenMustHaveBeenIssuedToWeir(t *testing.T) {
	s := newSite(t)
	for party, status := range map[string]int{"other": http.StatusUnauthorized, "": http.StatusUnauthorized, s.provider.ClientID: http.StatusOK} {
		b := s.newCaller("")
		s.provider.QueueUser(sharedUser{&mockoidc.MockUser{Subject: "ada", Groups: []string{"staff"}}, party})
		callback := b.expect("GET", b.begin("").String(), http.StatusFound, "")
		must(0, must(b.web.Get(callback.String())).Body.Close())
		b.expectSession(status, "")
	}
}

func TestAFailedSignOnSaysWhyAndGivesNoSession(t *testing.T) {
	s := newSite(t)
	b := s.newCaller("")
	s.newCaller("").expect("GET", b.authorize(b.begin(""), "staff"), http.StatusUnauthorized, "not begun in this browser")
	b.expect("GET", b.authorize(b.begin(""), "admin"), http.StatusForbidden, `the claim "groups" gives sso:ada no role`)
	b.expect("GET", s.url+"/sso/callback?error=access_denied&state="+b.begin("").Query().Get("state"), http.StatusUnauthorized, "access_denied")
	s.restart(func(p *sso.Provider) { p.ClientSecret += "-mistyped" })
	b.expect("GET", b.authorize(b.begin(""), "staff"), http.StatusUnauthorized, "invalid_client")
	b.expectSession(http.StatusUnauthorized, "")
}
