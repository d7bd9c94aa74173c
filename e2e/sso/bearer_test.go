package sso

import (
	"net/http"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/weir/weir/internal/connect/sso"
	"github.com/weir/weir/pkg/client"
)

func TestABearerTokenMustBeTheProvidersForThisAPI(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct {
		claims jwt.MapClaims
		status int
		part   string
	}{
		{nil, 200, `"name":"sso:ada","role":"viewer"`},
		{jwt.MapClaims{"groups": "noc"}, 200, `"role":"operator"`},
		{jwt.MapClaims{"groups": []any{1, "staff", "mediation"}}, 200, `"role":"admin"`},
		{jwt.MapClaims{"groups": nil}, 403, "no role"},
		{jwt.MapClaims{"groups": []string{"", "admin", "NOC"}}, 403, "no role"},
		{jwt.MapClaims{"iss": s.url}, 401, "different provider"},
		{jwt.MapClaims{"aud": s.provider.ClientID}, 401, "expected audience"},
		{jwt.MapClaims{"exp": time.Now().Add(-time.Minute).Unix()}, 401, "expired"},
		{jwt.MapClaims{"aud": []string{"other", "weir-api"}, "azp": "other"}, 200, `"role":"viewer"`},
		{jwt.MapClaims{"events": map[string]any{"http://schemas.openid.net/event/backchannel-logout": struct{}{}}}, 401, "logout"},
		{jwt.MapClaims{"sub": ""}, 401, "must be a name"},
		{jwt.MapClaims{"sub": "ada\nroot"}, 401, "must be a name"},
	} {
		s.newCaller(tokenOf(s.provider, c.claims)).expectSession(c.status, c.part)
	}
	logout := jwt.NewWithClaims(jwt.SigningMethodRS256, claimsOf(s.provider, nil))
	logout.Header["typ"] = "logout+jwt"
	s.newCaller(must(logout.SignedString(s.provider.Keypair.PrivateKey))).expectSession(http.StatusUnauthorized, "logout")
	stranger := &mockoidc.MockOIDC{Server: s.provider.Server, Keypair: must(mockoidc.RandomKeypair(2048))}
	s.newCaller(tokenOf(stranger, nil)).expectSession(http.StatusUnauthorized, "signature")
	unsigned := must(jwt.NewWithClaims(jwt.SigningMethodNone, jwt.MapClaims{"sub": "ada"}).SignedString(jwt.UnsafeAllowNoneSignatureType))
	s.newCaller(unsigned).expectSession(http.StatusUnauthorized, "algorithm")
	// None of these has counted as a guess at the server's own.
	s.newCaller(ownToken).expectSession(http.StatusOK, `"role":"admin"`)
}

func TestTheClaimsCanBeOthers(t *testing.T) {
	s := newSite(t)
	token := tokenOf(s.provider, jwt.MapClaims{"upn": "ada@example.org", "realm": map[string]any{"roles": "noc"}, "https://example.org/roles": "noc"})
	for _, claim := range []string{"realm.roles", "https://example.org/roles"} {
		s.restart(func(p *sso.Provider) {
			p.NameClaim = "upn"
			p.RoleClaim = claim
		})
		s.newCaller(token).expectSession(http.StatusOK, `"name":"sso:ada@example.org","role":"operator"`)
	}
}

func TestAProvidersUserIsNeverALocalOne(t *testing.T) {
	s := newSite(t)
	admin := &client.Client{Server: s.url, Token: ownToken}
	must(admin.SetUser(t.Context(), client.UserChange{Name: "ada", Role: client.Admin}))
	if _, err := admin.SetUser(t.Context(), client.UserChange{Name: "sso:ada", Role: client.Admin}); err == nil {
		t.Error("a local user has been given the name of a provider's")
	}
	namesake := s.newCaller(tokenOf(s.provider, nil))
	namesake.expect("POST", s.url+"/v1/users/ada/tokens/mine", http.StatusForbidden, "only an admin")
	namesake.expect("POST", s.url+"/v1/users/sso:ada/tokens/mine", http.StatusNotFound, "there is no user")
	namesake.expect("POST", s.url+"/v1/session", http.StatusConflict, "would outlast")
	s.newCaller(must(admin.NewToken(t.Context(), "ada", "own"))).expectSession(http.StatusOK, `"name":"ada","role":"admin"`)
}
