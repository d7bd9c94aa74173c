package api

import (
	"net/http"
	"testing"
)

func TestOnlyANearbyProxyMayNameItsClient(t *testing.T) {
	from := func(peer, forwarded string) string {
		return addressOf(&http.Request{RemoteAddr: peer, Header: http.Header{"X-Forwarded-For": {forwarded}}})
	}
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{from("192.0.2.1:1", "198.51.100.1"), from("192.0.2.1:2", "198.51.100.2"), true},
		{from("10.0.0.1:1", "198.51.100.1"), from("10.0.0.1:1", "198.51.100.2"), false},
		{from("10.0.0.1:1", "192.0.2.1, 198.51.100.1"), from("10.0.0.1:1", "192.0.2.2, 198.51.100.1"), true},
		{from("[2001:db8::1]:1", ""), from("[2001:db8::2]:1", ""), true},
		{from("192.0.2.1:1", ""), from("192.0.2.2:1", ""), false},
	} {
		if (c.a == c.b) != c.same {
			t.Errorf("%s and %s", c.a, c.b)
		}
	}
}
