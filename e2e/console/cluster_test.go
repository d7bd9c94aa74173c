//go:build cluster

package console

import (
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/pkg/client"
)

func TestTheMainPathsWorkOnACluster(t *testing.T) {
	s := newSite(t)
	self, err := os.Executable()
	s.must(err)
	dir, err := os.MkdirTemp("", "weir-console-") // PostgreSQL may be another user, who cannot enter a test's own
	s.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	servers, err := local.StartServers(dir, local.KafkaOptions{})
	s.must(err)
	t.Cleanup(func() { _ = servers.Close() })
	stack, err := local.NewStack(t.Context(), dir, servers, local.StackOptions{Weir: self, Env: []string{asWeir + "=1"}})
	s.must(err)
	t.Cleanup(stack.Kill)
	s.must(stack.Up(t.Context(), nil))
	secret, err := os.ReadFile(stack.TokenFile)
	s.must(err)
	s.api = &client.Client{Server: stack.Server, Token: strings.TrimSpace(string(secret))}
	_, err = s.api.SetUser(t.Context(), client.UserChange{Name: "ada", Role: client.Admin, Password: password})
	s.must(err)
	s.deploy("rate-calls")

	p := s.newTab().signIn()
	p.repairByKeyboard()
	p.visit("#/ecs?state=all&where=dst%3D0061255509988")
	p.see("main tbody", "replayed")
	p.visit("#/usage?by=account")
	p.see("tfoot", "total 1395 0.4715 8")
	p.visit("#/workflows/rate-calls?edit=true")
	p.click("rates.csv")
	p.retype("Germany,0.0140", "Germany,0.0240")
	p.click("Compare")
	p.see("main", "charge: 0.0700 → 0.1200")
	p.click("Deploy")
	p.confirm("Deploy", "Deployed version 2")
}
