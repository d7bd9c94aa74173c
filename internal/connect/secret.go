package connect

import (
	"fmt"
	"os"
	"strings"

	"github.com/weir/weir/pkg/agent"
)

// Secret says where a secret is. Its file is no [agent.Path], so that it is never deployed
// with a workflow.
type Secret struct {
	Env  string `yaml:"env" doc:"The environment variable that holds it."`
	File string `yaml:"file" doc:"The file that holds it, where the service runs."`
}

// Read returns the secret, or "" if none is named. Its errors are fatal.
func (s Secret) Read() (string, error) {
	if s.File != "" {
		content, err := os.ReadFile(s.File)
		secret := strings.TrimRight(string(content), "\r\n")
		if err == nil && secret == "" {
			err = fmt.Errorf("%s, which should hold the secret, is empty", s.File)
		}
		return secret, agent.Fatal(err)
	}
	value := os.Getenv(s.Env)
	if value == "" && s.Env != "" {
		return "", agent.Fatal(fmt.Errorf("the variable %s, which should hold the secret, is not set", s.Env))
	}
	return value, nil
}

// Redact takes a secret out of an error's text, since a server may quote what it was sent.
func Redact(err error, secret string) error {
	if err == nil || secret == "" {
		return err
	}
	return redacted{strings.ReplaceAll(err.Error(), secret, "…"), err}
}

type redacted struct {
	text  string
	cause error
}

func (r redacted) Error() string { return r.text }
func (r redacted) Unwrap() error { return r.cause }
