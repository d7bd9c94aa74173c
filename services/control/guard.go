package control

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/weir/weir/pkg/client"
)

// guard lets through the requests that have the token. With none set, it refuses only
// what a page in the operator's browser could send.
func guard(token string, next http.Handler) http.Handler {
	origins, wanted := http.NewCrossOriginProtection(), sha256.Sum256([]byte("Bearer "+token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := sha256.Sum256([]byte(r.Header.Get("Authorization")))
		switch {
		case token != "" && subtle.ConstantTimeCompare(given[:], wanted[:]) == 0:
			w.Header().Set("WWW-Authenticate", "Bearer")
			WriteProblem(w, http.StatusUnauthorized, "the token is missing or wrong; set WEIR_TOKEN or WEIR_TOKEN_FILE to the server's")
		case token == "" && (!IsLoopback(r.Host) || origins.Check(r) != nil):
			WriteProblem(w, http.StatusForbidden, "with no token set, the server answers only to localhost, and to no page of another origin")
		default:
			next.ServeHTTP(w, r)
		}
	})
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
