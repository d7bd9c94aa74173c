//go:build cluster

package console

import (
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/pkg/client"
)

func TestUsageIsFoundAndSummed(t *testing.T) {
	s := newSite(t)
	s.addExample("mobile-plan")
	s.serve(client.Operator, "rate-calls")
	s.deploy("mobile-plan")
	s.runOnce("rate-calls")
	s.runOnce("mobile-plan")
	p := s.newTab().signIn()

	p.visit("#/usage?workflow=rate-calls")
	p.fill("where", "account=sales billed_seconds=240")
	p.click("Find")
	p.see("main tbody", "0.1800 samples/Master-2026-03-27.csv:", "→ Master-2026-03-27-")
	p.seeNo("main tbody", "support")
	p.screenshot("usage")
	p.visit("#/usage?workflow=rate-calls")
	p.click("Sum by day")
	p.see(".sums", "2026-03-27 0.3410 2026-03-30 0.0745")
	p.see("tfoot", "total 1275 0.4155 7")
	p.screenshot("usage-sums")
	p.fill("by", "account")
	p.click("Find")
	p.see(".sums", "sales 0.2504 support 0.1651")
	p.click("Export CSV")
	if got := p.downloaded("usage.csv"); !strings.Contains(got, `"sales",343,0.2504,4`) {
		t.Errorf("exported %s", got)
	}

	p.open("Balances")
	p.fill("key", "ada")
	p.click("Show")
	p.seeNo("main h2", "of32")
	p.see("main table", "grant used included excess remaining", "1000 2000 1900 100 0")
	p.screenshot("balances")
}

func TestTheAuditShowsMoneyGapsAndAllDays(t *testing.T) {
	s := newSite(t)
	s.replace("rate-calls/workflow.yaml", `copies: read }`, `copies: read, marker: .ok }`)
	s.write("rate-calls/samples/Master-2026-03-27.csv.ok", "")
	s.serve(client.Operator, "rate-calls")
	s.runOnce("rate-calls")
	p := s.newTab().signIn()
	p.see("main", "1 source is unread or missing")

	p.open("Audit")
	p.see("main", "Processed from", "Master-2026-03-30.csv is waiting for its marker")
	p.pick("select[name=by]", "use_day")
	p.see("main", "Used from", "No use of those days")
	p.use("input[name=from]", "", `e => e.value = ""`)
	p.click("Filter")
	p.see("main table", "2026-03-27 1 in ECS, of any day 4 948 0.341", "total 1 in ECS, of any day 4 948 0.341")
	p.screenshot("audit-use")
	p.click("Export CSV")
	if got := p.downloaded("audit-by-use_day.csv"); !strings.Contains(got, ",4,948,0.341\r\n\"total\",") {
		t.Errorf("exported %s", got)
	}

	p.open("Sources")
	p.click("Dismiss")
	p.fill("reason", "billed elsewhere")
	p.confirm("Dismiss", "Dismissed Master-2026-03-30.csv")
	p.open("Overview")
	p.see("main", "Runs and sources are well")
}

func TestADialogShowsTheDeckThatWillBeUsed(t *testing.T) {
	s := newSite(t)
	s.serve(client.Operator, "rate-calls")
	s.runOnce("rate-calls")
	p := s.newTab().signIn()
	p.visit("#/ecs?code=NO_RATE")
	p.click("All on this page")
	p.click("Replay")
	p.confirm("Replay", "0 delivered, 1 rejected again")
	p.see("#notices a", "1 rejected again")
	p.visit("#/ecs?state=replayed")
	p.openFirstRow()
	p.see("h1", "rejected again")
	p.click("entry ")
	p.see("h1", "open", "1 try")

	s.replace("rate-calls/workflow.yaml", "rates: rates.csv", "rates: rates-fixed.csv")
	s.replace("rate-calls/rates-fixed.csv", "Germany,0.0140", "Germany,0.0240")
	s.deploy("rate-calls")
	p.click("Replay")
	p.seeValue(`[name="var:rates"]`, "placeholder", "rates-fixed.csv")
	p.confirm("Replay", "1 delivered, none rejected again")
	p.open("Audit")
	p.click("Re-rate")
	p.seeValue(`[name="var:rates"]`, "placeholder", "rates-fixed.csv")
	p.fill("reason", "the new deck")
	p.click("Preview")
	p.see("dialog", "+0.0500", "rates=rates-fixed.csv")
}

func TestAPreviewOfBatchesWithDifferentVariablesHasOneTotal(t *testing.T) {
	const second = "Master-2026-03-30.csv"
	s := newSite(t)
	s.write("rate-calls/more/"+second, s.read("rate-calls/samples/"+second))
	s.must(os.Remove(s.path("rate-calls/samples/" + second)))
	s.serve(client.Operator, "rate-calls")
	s.runOnce("rate-calls")
	s.runOnce("rate-calls", "in=more")
	// The rejected call would now reach its agent with another length, which is a caveat.
	s.replace("rate-calls/workflow.yaml", "  - script: rate.weir", "  - { name: round, script: round.weir }\n  - script: rate.weir")
	s.write("rate-calls/round.weir", "func consume(call Asterisk) {\n\tcall.billsec = 60\n\troute(call)\n}\n")
	s.deploy("rate-calls")
	p := s.newTab().signIn()
	p.open("Audit")
	p.click("Re-rate")
	p.fill("reason", "a minute each")
	p.click("Preview")
	p.see("dialog", "billed_seconds 1275 ", "in=samples", "in=more")
	p.see("dialog .fault.warn", "went to ECS")
	if text := p.text("dialog"); strings.Count(text, "THE RECORDS AT")+strings.Count(text, "The records at") != 1 {
		t.Errorf("the preview has not one block: %s", text)
	}
	p.screenshot("rerate-mixed")
}
