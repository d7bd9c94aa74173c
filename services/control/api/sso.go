package api

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/weir/weir/internal/connect/sso"
	"github.com/weir/weir/services/control/auth"
)

const (
	// attemptLife is how long a user may take at the provider.
	attemptLife = 10 * time.Minute
	// maxPage keeps the cookie of an attempt within what browsers store.
	maxPage = 2000
)

// signOn leads a browser to the provider and back. Its routes need no credentials.
type signOn struct{ users *auth.Users }

func signOnRoutes(users *auth.Users) http.Handler {
	s := signOn{users}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /sso/offer", s.offer)
	if users.Provider != nil {
		mux.HandleFunc("GET /sso/begin", s.begin)
		mux.HandleFunc("GET /"+sso.CallbackPath, s.finish)
	}
	return mux
}

// offer tells the sign-in page where to begin, if there is a provider. That is under the
// console's URL whatever name the browser has used, since the cookie must come back there.
func (s signOn) offer(w http.ResponseWriter, _ *http.Request) {
	offer := map[string]string{}
	if s.users.Provider != nil {
		offer["begin"] = s.users.Provider.Console + "sso/begin"
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(offer) // the caller has gone
}

func (s signOn) begin(w http.ResponseWriter, r *http.Request) {
	attempt, provider, err := s.users.Provider.Begin(r.Context())
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	page := r.URL.Query().Get("page")
	if len(page) > maxPage {
		page = ""
	}
	s.setCookie(w, attemptCookie(r.Host), string(attempt)+"."+base64.RawURLEncoding.EncodeToString([]byte(page)), attemptLife)
	http.Redirect(w, r, provider, http.StatusSeeOther)
}

func (s signOn) finish(w http.ResponseWriter, r *http.Request) {
	attempt, page := attemptOf(r)
	who, err := s.users.Provider.Finish(r.Context(), attempt, r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	secret, err := s.users.SignOn(r.Context(), who)
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	s.setCookie(w, attemptCookie(r.Host), "", -time.Second)
	s.setCookie(w, sessionCookie(r.Host), secret, auth.SessionLife)
	// As a fragment, no page can lead away from the console.
	http.Redirect(w, r, s.users.Provider.Console+"#"+page, http.StatusSeeOther)
}

func attemptCookie(host string) string { return sessionCookie(host) + "_attempt" }

// attemptOf also returns the console's page that was asked for.
func attemptOf(r *http.Request) (_ sso.Attempt, page string) {
	cookie, err := r.Cookie(attemptCookie(r.Host))
	if err != nil {
		return "", ""
	}
	secret, encoded, _ := strings.Cut(cookie.Value, ".")
	decoded, _ := base64.RawURLEncoding.DecodeString(encoded) // any page will do
	return sso.Attempt(secret), strings.Map(visibleASCII, string(decoded))
}

// visibleASCII drops what a browser would have escaped in an address.
func visibleASCII(c rune) rune {
	if c <= ' ' || c > '~' {
		return -1
	}
	return c
}

func (s signOn) setCookie(w http.ResponseWriter, name, value string, life time.Duration) {
	cookie := newCookie(name, value, life, s.users.Provider.Console)
	http.SetCookie(w, &cookie)
}
