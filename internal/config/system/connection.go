package system

import (
	"net/url"
	"path/filepath"
	"strings"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

// Profile is a connection as the file writes it.
type Profile struct {
	URL     string     `yaml:"url" required:"true" shorthand:"true" doc:"The server. The scheme says what kind it is."`
	User    string     `yaml:"user"`
	Secret  Secret     `yaml:"secret" doc:"Where the password or the key is."`
	HostKey string     `yaml:"host_key" doc:"The public key of an SSH server, as known_hosts writes it."`
	CA      agent.Path `yaml:"ca" doc:"A PEM file of the authorities to trust, in place of the system's."`
}

// Secret says where a secret is.
type Secret struct {
	Env  string     `yaml:"env" doc:"The environment variable that holds it."`
	File agent.Path `yaml:"file" doc:"The file that holds it."`
}

func (p Profile) check(setting string) error {
	address := connect.AddressOf(agent.Connection{URL: p.URL})
	kind := connect.KindOf(agent.Connection{URL: p.URL})
	_, hasPassword := address.User.Password()
	switch {
	case kind == "" || address.Host == "" && kind != connect.SQLite:
		return agent.Mistakef(setting+".url", "expected a URL such as https://HOST, whose scheme is one of %s", strings.Join(connect.Schemes(), ", "))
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
	c := agent.Connection{
		Name: name, URL: profile.URL, User: profile.User, HostKey: profile.HostKey, CA: profile.CA,
		Secret: connect.Secret{Env: profile.Secret.Env, File: string(profile.Secret.File)}.Read,
	}
	if relative := connect.AddressOf(c).Opaque; connect.KindOf(c) == connect.SQLite && relative != "" {
		c.URL = (&url.URL{Scheme: "sqlite", Path: filepath.Join(s.Dir, relative)}).String()
	}
	return c, nil
}
