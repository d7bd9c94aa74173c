package api_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control/api"
)

// signIn returns the header with which a browser would go on.
func (a server) signIn(t *testing.T, headers ...string) string {
	t.Helper()
	answer := a.ask("POST", "/v1/session", "", headers...)
	cookie, err := http.ParseSetCookie(answer.Header().Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure != (len(headers) > 1) {
		t.Fatalf("%d %s, with the cookie %v: %v", answer.Code, answer.Body, cookie, err)
	}
	if stored := string(must(a.Store.Document(t.Context(), "sessions"))); strings.Contains(stored, cookie.Value) {
		t.Errorf("the store holds the cookie: %s", stored)
	}
	return "Cookie: " + cookie.Name + "=" + cookie.Value
}

func TestASessionHoldsOnAnyControlServiceUntilItsCredentialEnds(t *testing.T) {
	a := newAPI(t, "sesame")
	must(a.SetUser(t.Context(), client.UserChange{Name: "root", Role: client.Admin}))
	must(a.SetUser(t.Context(), client.UserChange{Name: "ada", Role: client.Operator, Password: "long enough"}))
	byPassword := a.signIn(t, "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("ada:long enough")))
	byToken := a.signIn(t, "Authorization: Bearer "+must(a.NewToken(t.Context(), "ada", "own")), "Origin: https://example.com")
	byServerToken, leaving := a.signIn(t, "Authorization: Bearer sesame"), a.signIn(t, "Authorization: Bearer sesame")
	other := server{Handler: must(api.Guarded(t.Context(), a.Service, "sesame"))}
	expect := func(on server, cookie, want string) {
		t.Helper()
		if answer := on.ask("GET", "/v1/session", "", cookie); !strings.Contains(answer.Body.String(), want) {
			t.Errorf("expected %s, but got %s", want, answer.Body)
		}
	}
	expect(other, byPassword, `"name":"ada","role":"operator"`)
	if answer := a.ask("POST", "/v1/session", "", byPassword); !isProblem(answer, http.StatusConflict) {
		t.Errorf("a session has prolonged itself: %d", answer.Code)
	}

	must(a.SetUser(t.Context(), client.UserChange{Name: "ada", Role: client.Viewer, Password: "another one"}))
	expect(other, byPassword, `"status":401`)
	expect(other, byToken, `"name":"ada","role":"viewer"`)
	must(0, a.RevokeToken(t.Context(), "ada", "own"))
	expect(other, byToken, `"status":401`)

	a.ask("DELETE", "/v1/session", "", leaving)
	expect(other, leaving, `"status":401`)
	expect(other, byServerToken, `"role":"admin"`)
	expect(server{Handler: must(api.Guarded(t.Context(), a.Service, "barley"))}, byServerToken, `"status":401`)

	must(0, a.Store.ChangeDocument(t.Context(), "sessions", func(stored []byte) ([]byte, error) {
		return []byte(strings.ReplaceAll(string(stored), `"ends":"2`, `"ends":"1`)), nil
	}))
	expect(other, byServerToken, `"status":401`)
}

func TestStrangersGetOnlyTheFormToSignIn(t *testing.T) {
	a := newAPI(t, "sesame")
	cookie := a.signIn(t, "Authorization: Bearer sesame")
	for _, c := range []struct{ path, cookie, site, want string }{
		{"/", "", "none", "console/login.js"},
		{"/", cookie, "cross-site", "console/main.js"},
		{"/console/login.js", "", "same-origin", "v1/session"},
		{"/favicon.ico", "", "same-origin", "<svg"},
		{"/console/../console.go", "", "none", `"status":404`},
		{"/v1/runs", cookie, "same-origin", `"items":[]`},
		{"/v1/runs", cookie, "same-site", `"status":403`},
		{"/v1/runs", cookie, "cross-site", `"status":403`},
	} {
		answer := a.ask("GET", c.path, "", "Sec-Fetch-Site: "+c.site, c.cookie)
		policy := answer.Header().Get("Content-Security-Policy")
		if !strings.Contains(answer.Body.String(), c.want) || !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%+v: %d, with the policy %q: %s", c, answer.Code, policy, answer.Body)
		}
	}
}

func TestRepeatedWrongCredentialsMustWaitButOtherWaysInDoNot(t *testing.T) {
	a := newAPI(t, "sesame")
	must(a.SetUser(t.Context(), client.UserChange{Name: "ada", Role: client.Admin, Password: "long enough"}))
	token := "Authorization: Bearer " + must(a.NewToken(t.Context(), "ada", "own"))
	basic := func(credentials string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
	}
	cookie := a.signIn(t, basic("ada:long enough"))
	synctest.Test(t, func(t *testing.T) { // whose clock stands still while passwords are hashed
		a := server{Handler: must(api.Guarded(t.Context(), a.Service, "sesame"))}
		expect := func(header string, status int) {
			t.Helper()
			answer := a.ask("GET", "/v1/session", "", header)
			if answer.Code != status || (answer.Header().Get("Retry-After") == "1") != (status == http.StatusTooManyRequests) {
				t.Fatalf("%s: expected %d, but got %d %v", header, status, answer.Code, answer.Header())
			}
		}
		for i := range 5 {
			expect(basic("ada:guess"), http.StatusUnauthorized)
			expect(basic("nobody:guess"), http.StatusUnauthorized)
			expect(fmt.Sprint("Authorization: Bearer guess", i), http.StatusUnauthorized)
		}
		for _, header := range []string{basic("ada:long enough"), basic("nobody:guess"), "Authorization: Bearer sesame"} {
			expect(header, http.StatusTooManyRequests)
		}
		expect(token, http.StatusOK)
		expect(cookie, http.StatusOK)
		time.Sleep(time.Second)
		expect(basic("ada:long enough"), http.StatusOK)
		expect("Authorization: Bearer sesame", http.StatusOK)
	})
}
