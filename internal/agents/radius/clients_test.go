package radius

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/connect"
)

func clientsAt(addresses ...string) (listed config.Map[connect.Secret]) {
	for i, address := range addresses {
		listed = append(listed, config.Entry[connect.Secret]{Key: address, Value: connect.Secret{Env: string(rune('A' + i))}})
	}
	return listed
}

func TestASenderHasTheSecretOfItsNarrowestNetwork(t *testing.T) {
	for _, name := range []string{"A", "B", "C", "REST"} {
		t.Setenv(name, name)
	}
	for _, rest := range []string{"", "REST"} {
		listed, err := newClients(Settings{Secret: connect.Secret{Env: rest}, Clients: clientsAt("192.0.2.0/24", "192.0.2.9", "fe80::/64")})
		if err != nil {
			t.Fatal(err)
		}
		all, err := listed.withSecrets()
		if err != nil {
			t.Fatal(err)
		}
		for from, want := range map[string]string{"192.0.2.1": "A", "::ffff:192.0.2.9": "B", "fe80::1%eth0": "C", "198.51.100.1": rest, "2001:db8::1": rest} {
			if got, err := all.secretOf(netip.MustParseAddr(from)); string(got) != want || (err == nil) != (want != "") {
				t.Errorf("%s has the secret %q, not %q: %v", from, got, want, err)
			}
		}
	}
}

func TestMistakesInTheClientsAreNamed(t *testing.T) {
	for want, s := range map[string]Settings{
		"secret: name the shared secret":            {},
		"clients.nas: expected an address":          {Clients: clientsAt("nas")},
		"192.0.2.0/24 has a secret already":         {Clients: clientsAt("192.0.2.0/24", "192.0.2.7/24")},
		"clients.192.0.2.1: name the shared secret": {Clients: config.Map[connect.Secret]{{Key: "192.0.2.1"}}},
	} {
		if _, err := newClients(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("expected %q, but got %v", want, err)
		}
	}
}
