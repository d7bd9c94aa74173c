// Package system reads the system file, which holds what is the same for all workflows
// of an installation: its connections, contexts, notifications and retention. The file
// names secrets but never holds one.
package system

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

// System is a system file that has been checked.
type System struct {
	Name        string              `yaml:"name" default:"weir" doc:"What this installation is called."`
	Properties  config.Map[string]  `yaml:"properties" doc:"Values that every workflow can read."`
	Connections config.Map[Profile] `yaml:"connections" doc:"How to reach servers."`
	Contexts    config.Map[Context] `yaml:"contexts" doc:"Sets of variables and connections, such as test and production."`
	Notify      config.Map[Rule]    `yaml:"notify" doc:"Who is told of which events."`
	Keep        Retention           `yaml:"keep" doc:"How long things are kept."`
	Usage       Usage               `yaml:"usage" doc:"Where the copy of what was delivered is compacted to."`
	MinFreeMB   int64               `yaml:"min_free_mb" default:"256" doc:"Collectors pause when a disk has less."`
	StaleAfter  time.Duration       `yaml:"stale_after" default:"5m" doc:"How long a run may have no service before it becomes an error."`

	// Dir is the file's folder.
	Dir string
}

// Context binds the variables and the connection names of workflows.
type Context struct {
	Vars        config.Map[string] `yaml:"vars" doc:"Values for the workflows that have such variables."`
	Connections config.Map[string] `yaml:"connections" doc:"The profile that each name in a workflow stands for."`
}

// Rule sends some events somewhere.
type Rule struct {
	Via       string   `yaml:"via" required:"true" doc:"The connection: a webhook or a mail server."`
	From      string   `yaml:"from" doc:"The sender of e-mail."`
	To        []string `yaml:"to" doc:"The recipients of e-mail."`
	Workflow  string   `yaml:"workflow" doc:"Only this workflow's events."`
	Types     []string `yaml:"type" doc:"Only events of these types."`
	Level     string   `yaml:"level" default:"warning" enum:"debug,info,warning,error" doc:"The lowest level to tell of."`
	PerMinute int      `yaml:"per_minute" default:"6" doc:"The most messages a minute. Events that come faster share one."`
}

// Retention is how long each kind of history is kept.
type Retention struct {
	Events        time.Duration `yaml:"events" default:"30d"`
	ClosedEntries time.Duration `yaml:"closed_entries" default:"90d"`
	Runs          time.Duration `yaml:"runs" default:"90d"`
	Trails        time.Duration `yaml:"trails" default:"90d"`
	Audits        time.Duration `yaml:"audits" default:"400d"`
	Usage         time.Duration `yaml:"usage" default:"400d"`
}

// Usage is a place for Parquet files. Without one, a data folder has its own, and a cluster compacts nothing.
type Usage struct {
	Connection string `yaml:"connection" doc:"An S3 server, if the folder is on one."`
	Dir        string `yaml:"dir" doc:"The folder, which all control services must reach."`
}

// Load reads a system file or, if path is empty, returns the defaults. If the file is
// invalid, the error is a [config.Report].
func Load(path string) (*System, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	content := []byte("{}")
	if err == nil && path != "" {
		content, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the system file: %w", err)
	}
	s, document := &System{Dir: dir}, config.Document{Name: path, Resolve: func(name, _ string) string {
		if filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(dir, name)
	}}
	if root := document.Parse(content); root != nil {
		document.Fill("", root, &config.Value{Kind: config.Empty}, &s.Keep)
		places := document.Fill("", root, root, s)
		for _, mistake := range config.Mistakes(s.check()) {
			document.Place("", root, places, mistake)
		}
	}
	document.Report.Finish(path)
	if !document.Report.HasMistakes() {
		return s, nil
	}
	for i := range document.Report {
		document.Report[i].Quote = "" // the mistake may be a password that was typed into the file
	}
	return nil, document.Report
}

func (s *System) check() (err error) {
	for _, profile := range s.Connections {
		err = errors.Join(err, profile.Value.check("connections."+profile.Key))
	}
	for _, context := range s.Contexts {
		if !config.IsName(context.Key) {
			err = errors.Join(err, agent.Mistakef("contexts."+context.Key, "a context's name has letters, digits, - and _, unlike %q", context.Key))
		}
		for _, bound := range context.Value.Connections {
			if _, missing := s.Connection(bound.Value); missing != nil {
				err = errors.Join(err, agent.Mistakef("contexts."+context.Key+".connections."+bound.Key, "%v", missing))
			}
		}
	}
	if s.Usage.Connection != "" {
		if server, missing := s.Connection(s.Usage.Connection); missing != nil || connect.KindOf(server) != connect.S3 {
			err = errors.Join(err, agent.Mistakef("usage.connection", "%v", cmp.Or(missing, fmt.Errorf("%s is no S3 server", s.Usage.Connection))))
		}
	}
	for _, rule := range s.Notify {
		err = errors.Join(err, s.checkRule("notify."+rule.Key, rule.Value))
	}
	return err
}

func (s *System) checkRule(setting string, rule Rule) error {
	via, err := s.Connection(rule.Via)
	switch kind := connect.KindOf(via); {
	case err != nil:
		return agent.Mistakef(setting+".via", "%v", err)
	case kind != connect.Web && kind != connect.Mail:
		return agent.Mistakef(setting+".via", "%s is neither a webhook nor a mail server", rule.Via)
	case (kind == connect.Mail) != (rule.From != ""), (kind == connect.Mail) != (len(rule.To) > 0):
		return agent.Mistakef(setting, "e-mail needs from and to, and a webhook has neither")
	case kind == connect.Web && find(s.Connections, rule.Via).Secret == Secret{}:
		return agent.Mistakef(setting+".via", "the webhook %s needs a secret, with which its messages are signed", rule.Via)
	case rule.PerMinute < 1:
		return agent.Mistakef(setting+".per_minute", "per_minute is 1 or more, not %d", rule.PerMinute)
	}
	return nil
}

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

// find returns nil if there is no such key.
func find[T any](m config.Map[T], key string) *T {
	if i := slices.IndexFunc(m, func(e config.Entry[T]) bool { return e.Key == key }); i >= 0 {
		return &m[i].Value
	}
	return nil
}

func unknown[T any](what, name string, m config.Map[T]) error {
	names := make([]string, len(m))
	for i, entry := range m {
		names[i] = entry.Key
	}
	return fmt.Errorf("the system file has no %s %q%s", what, name, suggest.Hint(name, names))
}
