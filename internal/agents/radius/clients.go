package radius

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

// client is the senders in a network, and the secret that they share.
type client struct {
	network netip.Prefix
	source  connect.Secret
	secret  []byte
}

// clients has the narrowest network first.
type clients []client

var everywhere = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}

func newClients(s Settings) (all clients, err error) {
	for _, entry := range s.Clients {
		setting := "clients." + entry.Key
		err = errors.Join(err, checkSecret(setting, entry.Value), all.add(setting, entry.Key, entry.Value))
	}
	if len(s.Clients) == 0 || s.Secret != (connect.Secret{}) {
		err = errors.Join(err, checkSecret("secret", s.Secret))
		for _, network := range everywhere {
			all = append(all, client{network: network, source: s.Secret})
		}
	}
	slices.SortStableFunc(all, func(a, b client) int { return cmp.Compare(b.network.Bits(), a.network.Bits()) })
	return all, err
}

func checkSecret(setting string, source connect.Secret) error {
	if (source.Env == "") == (source.File == "") {
		return agent.Mistakef(setting, "name the shared secret with {env: NAME} or {file: PATH}")
	}
	return nil
}

func (all *clients) add(setting, address string, source connect.Secret) error {
	network, err := connect.ParseNetwork(address)
	if err != nil {
		return agent.Mistakef(setting, "%v", err)
	}
	network = network.Masked()
	if slices.ContainsFunc(*all, func(other client) bool { return other.network == network }) {
		return agent.Mistakef(setting, "%s has a secret already", network)
	}
	*all = append(*all, client{network: network, source: source})
	return nil
}

// withSecrets returns a copy that has read them.
func (all clients) withSecrets() (clients, error) {
	read := slices.Clone(all)
	for i, c := range read {
		secret, err := c.source.Read()
		if err != nil {
			return nil, err
		}
		read[i].secret = []byte(secret)
	}
	return read, nil
}

func (all clients) secretOf(sender netip.Addr) ([]byte, error) {
	sender = sender.Unmap().WithZone("")
	for _, c := range all {
		if c.network.Contains(sender) {
			return c.secret, nil
		}
	}
	return nil, fmt.Errorf("%s is not among the clients", sender)
}
