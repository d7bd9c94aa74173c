package system

import (
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/weir/weir/pkg/agent"
)

// Profile is a connection as the file spells it.
type Profile struct {
	URL    string `yaml:"url" required:"true" shorthand:"true" doc:"The server. The scheme says what kind it is."`
	User   string `yaml:"user"`
	Secret Secret `yaml:"secret" doc:"Where the password or the key is."`
}

// Secret says where a secret is.
type Secret struct {
	Env  string     `yaml:"env" doc:"The environment variable that holds it."`
	File agent.Path `yaml:"file" doc:"The file that holds it."`
}

// Kind is what a connection leads to.
type Kind string

// The kinds of connection.
const (
	Webhook  Kind = "webhook"
	Mail     Kind = "mail"
	Postgres Kind = "postgres"
)

var kinds = map[string]Kind{"http": Webhook, "https": Webhook, "smtp": Mail, "smtps": Mail, "postgres": Postgres, "postgresql": Postgres}

// KindOf returns "" for a URL that is of no known kind.
func KindOf(c agent.Connection) Kind { return kinds[AddressOf(c).Scheme] }

// AddressOf returns the parts of a connection's URL, which are empty if it is none.
func AddressOf(c agent.Connection) *url.URL {
	if address, err := url.Parse(c.URL); err == nil {
		return address
	}
	return new(url.URL)
}

func (p Profile) check(setting string) error {
	address := AddressOf(agent.Connection{URL: p.URL})
	_, hasPassword := address.User.Password()
	switch {
	case kinds[address.Scheme] == "" || address.Host == "":
		return agent.Mistakef(setting+".url", "expected a URL that starts with https://, http://, smtp://, smtps:// or postgres://")
	case hasPassword || address.Query().Has("password"):
		return agent.Mistakef(setting+".url", "take the password out of the URL, and name it with secret: {env: NAME} or secret: {file: PATH}")
	case p.Secret.Env != "" && p.Secret.File != "":
		return agent.Mistakef(setting+".secret", "a secret has env or file, not both")
	}
	return nil
}

// Connection returns a profile by its own name.
func (s *System) Connection(name string) (agent.Connection, error) {
	profile := find(s.Connections, name)
	if profile == nil {
		return agent.Connection{}, unknown("connection", name, s.Connections)
	}
	return agent.Connection{Name: name, URL: profile.URL, User: profile.User, Secret: profile.Secret.read}, nil
}

func (s Secret) read() (string, error) {
	if s.File != "" {
		content, err := os.ReadFile(string(s.File))
		secret := strings.TrimRight(string(content), "\r\n")
		if err == nil && secret == "" {
			err = fmt.Errorf("%s, which should hold the secret, is empty", s.File)
		}
		return secret, err
	}
	value := os.Getenv(s.Env)
	if value == "" && s.Env != "" {
		return "", fmt.Errorf("the variable %s, which should hold the secret, is not set", s.Env)
	}
	return value, nil
}
