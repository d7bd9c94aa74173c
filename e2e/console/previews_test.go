//go:build cluster

package console

import (
	"strings"
	"testing"

	"github.com/weir/weir/pkg/client"
)

// rateAgain has the calls of a sample rated once more, as other calls.
func (s *site) rateAgain(sample, idPrefix string) {
	s.Helper()
	calls := s.read("rate-calls/samples/" + sample)
	s.write("rate-calls/samples/"+idPrefix+".csv", strings.ReplaceAll(calls, `"1774`, `"`+idPrefix))
	s.runOnce("rate-calls")
}

func TestABulkActionLeavesWhatArrivedAfterItsPreview(t *testing.T) {
	const sample = "Master-2026-03-27.csv"
	s := newSite(t)
	s.serve(client.Operator, "rate-calls")
	s.runOnce("rate-calls")
	p := s.newTab().signIn()
	p.visit("#/ecs?code=NO_RATE")

	p.click("Choose all")
	p.click("Edit")
	p.pick("select", "dst")
	p.fill("set:dst", "0033255509988")
	p.click("Preview")
	p.see("dialog", "1 of 1 record would change")
	s.rateAgain(sample, "2001")
	p.confirm("Apply", "Edited 1 record. Left alone: 1")

	p.click("Discard")
	p.fill("reason", "test calls")
	p.click("Preview")
	p.see("dialog", "This would discard 2 NO_RATE")
	s.rateAgain(sample, "2002")
	p.confirm("Discard", "Discarded 2 entries")

	p.click("Choose all")
	p.click("Replay")
	p.see("dialog", "This would replay 1 NO_RATE")
	s.rateAgain(sample, "2003")
	p.fill("var:rates", "rates-fixed.csv")
	p.confirm("Replay", "Replaying in run 5")
	s.awaitEnd(5)
	if open := s.openEntries(); open != 1 {
		t.Errorf("%d entries are open", open)
	}
}

func TestARerateMustMatchItsPreview(t *testing.T) {
	s := newSite(t)
	s.serve(client.Operator, "rate-calls")
	s.runOnce("rate-calls")
	priceGermany := func(rate string) string {
		return s.write("dearer.csv", strings.Replace(s.read("rate-calls/rates.csv"), "Germany,0.0140", "Germany,"+rate, 1))
	}
	p := s.newTab().signIn()
	p.open("Audit")
	p.click("Re-rate")
	p.fill("var:rates", priceGermany("0.0240"))
	p.fill("reason", "a new tariff")
	p.click("Preview")
	p.see("dialog table", "charge: 0.0700 → 0.1200")

	priceGermany("0.9000")
	p.click("Start the re-rate")
	p.see("dialog", "have changed since the preview")
	p.expectError("409")

	priceGermany("0.0240")
	s.rateAgain("Master-2026-03-30.csv", "2001")
	p.confirm("Start the re-rate", "Started 1 run")
	s.awaitEnd(4)
	rerate, err := s.api.Status(t.Context(), 4)
	s.must(err)
	if rerate.Out != 2 {
		t.Errorf("one call was to be reversed and replaced, but %d records went out", rerate.Out)
	}
	_, err = s.api.Rerate(t.Context(), client.Rerate{Workflow: "rate-calls", Previewed: []int64{2}})
	if err == nil || !strings.Contains(err.Error(), "have been corrected since") {
		t.Errorf("a preview that has been acted on was answered with %v", err)
	}
}

func TestADraftReplacesALaterVersionOnlyOnceThatIsTicked(t *testing.T) {
	s := newSite(t)
	s.serve(client.Admin, "rate-calls")
	p := s.newTab().signIn()
	p.click("rate-calls")
	p.click("Edit")
	p.see("h1", "no mistakes")
	p.retype("rates: rates.csv", "rates: rates-fixed.csv")
	p.see("h1", "no mistakes")
	s.write("rate-calls/rate.weir", s.read("rate-calls/rate.weir")+"// a colleague's note\n")
	s.deploy("rate-calls")

	p.click("Deploy…")
	p.see("dialog", "Replace version 2")
	p.click("Deploy")
	p.see("dialog", "not made from rate-calls@2")
	p.expectError("409")
	p.click("Replace version 2")
	p.confirm("Deploy", "Deployed version 3")
	p.see(".diff ins", "61,Australia")
}
