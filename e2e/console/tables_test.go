//go:build cluster

package console

import (
	"strings"
	"testing"

	"github.com/weir/weir/pkg/client"
)

func TestAnOperatorAcceptsADeckThatHasShrunk(t *testing.T) {
	s := newSite(t)
	s.serve(client.Operator, "rate-calls")
	s.runOnce("rate-calls")
	shorter, _, _ := strings.Cut(s.read("rate-calls/rates.csv"), "49,Germany")
	s.write("rate-calls/rates.csv", shorter)
	s.deploy("rate-calls")
	if _, err := s.api.Start(t.Context(), client.Start{Workflow: "rate-calls"}); err == nil {
		t.Fatal("a run has started by a deck that was cut short")
	}

	p := s.newTab().signIn()
	p.see(".rows", "refused", "prefixes (49")
	p.screenshot("overview-refused")
	p.click("Accept")
	p.confirm("Accept", "Accepted the table rates")
	s.runOnce("rate-calls")
}
