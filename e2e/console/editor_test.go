//go:build cluster

package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/weir/weir/pkg/client"
)

func (s *site) edit(workflow string) *tab {
	p := s.newTab().signIn()
	p.visit("#/workflows/" + workflow + "?edit=true")
	p.see("h1", "no mistakes")
	return p
}

func TestEachCountStandsAtItsOwnRoute(t *testing.T) {
	s := newSite(t)
	s.addExample("voip-reseller")
	s.serve(client.Viewer, "voip-reseller")
	s.runOnce("voip-reseller")
	p := s.newTab().signIn()
	p.visit("#/workflows/voip-reseller")
	p.see(".graph", "5 Call", "3 Call")
	const nearest = `name => {
		const middle = e => (box => [box.x + box.width / 2, box.y + box.height / 2])(e.getBoundingClientRect());
		const [x, y] = middle(document.querySelector(".graph a[aria-label=" + name + "]"));
		const below = [...document.querySelectorAll(".route text")].filter(e => middle(e)[1] > y);
		return below.sort((a, b) => Math.hypot(middle(a)[0] - x, middle(a)[1] - y) - Math.hypot(middle(b)[0] - x, middle(b)[1] - y))[0].textContent;
	}`
	for agent, want := range map[string]string{"from-asterisk": "5 Call", "from-freeswitch": "3 Call"} {
		if got := call[string](p, nearest, agent); got != want {
			t.Errorf("below %s stands %q, not %q", agent, got, want)
		}
	}
	p.screenshot("workflow-joined")
}

func TestAnAgentShowsBothWhatItFiltersAndWhatItRejects(t *testing.T) {
	s := newSite(t)
	s.writeRows(map[string]string{"a.csv": "id,n\na,1\nb,0\nc,500\nd,0\n"})
	s.replace("rows/check.weir", "} else {", "} else if r.n > 0 {")
	s.serve(client.Viewer, "rows")
	s.runOnce("rows")
	p := s.newTab().signIn()
	p.visit("#/workflows/rows")
	p.see(".graph a[aria-label=script]", "4 in 1 error 2 filtered")
}

func TestAFormChangesOneLineAndNoOtherText(t *testing.T) {
	s := newSite(t)
	s.addExample("voip-reseller")
	s.serve(client.Admin, "voip-reseller")
	was := s.read("voip-reseller/workflow.yaml")
	p := s.edit("voip-reseller")

	p.click("rate.weir")
	p.fill("match", "Master*.csv")
	p.retype("func consume", "// Typed at once.\nfunc consume")
	p.see(".tabs button:has(.dot)", "workflow.yaml", "rate.weir")
	p.insert(" /* and more */")
	if text := p.typed(); !strings.Contains(text, "// Typed at once.\nfunc consume /* and more */") {
		t.Errorf("the script is\n%s", text)
	}

	p.click("workflow.yaml")
	p.retype("window: 90d", "window: 60d")
	p.click("dedupe")
	p.seeValue("[name=window]", "value", "60d")
	p.pick("[aria-label=key] select", "callee")
	want := strings.NewReplacer(`london", match: "*.csv"`, `london", match: "Master*.csv"`, "leg], time: answered, window: 90d", "leg, callee], time: answered, window: 60d").Replace(was)
	p.await("just those changes", func() bool { return p.typed() == want })
}

func TestTabIndentsAndUndoOutlastsAChangeOfFile(t *testing.T) {
	s := newSite(t)
	s.serve(client.Admin, "rate-calls")
	was := s.read("rate-calls/rate.weir")
	p := s.edit("rate-calls")
	p.click("rate.weir")
	p.use("textarea", "", "e => { e.focus(); e.setSelectionRange(0, 0); }")
	p.press(kb.Tab)
	p.await("the indentation", func() bool { return p.typed() == "\t"+was })
	p.press(kb.Escape + kb.Tab)
	p.seeValue(":focus", "tagName", "INPUT")

	p.click("Sign out")
	p.see("dialog", "A draft has not been deployed")
	p.click("Cancel")
	if !call[bool](p, `() => !dispatchEvent(new Event("beforeunload", {cancelable: true}))`) {
		t.Error("the tab would close with no question")
	}

	p.click("rates.csv")
	p.click("rate.weir")
	p.use("textarea", "", `e => { e.focus(); document.execCommand("undo"); }`)
	p.await("the undoing", func() bool { return p.typed() == was })
}

func TestAgentsAreAddedAndRemoved(t *testing.T) {
	s := newSite(t)
	s.serve(client.Admin, "rate-calls")
	was := s.read("rate-calls/workflow.yaml")
	p := s.edit("rate-calls")
	p.use(".graph a", "filter", `e => e.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true}))`)
	p.pick("select[aria-label='Add after it…']", "filter")
	p.see(".chips [aria-current]", "filter-2")
	p.use("input.mono", "", "e => e.focus()")
	p.insert("billsec > 60")
	p.use("input:focus", "", "e => e.blur()")
	p.see(".graph", "filter-2")
	p.see(".source", `- { name: filter-2, filter: {`, "# The legs of a transferred call")
	p.screenshot("editor-added")
	p.click("Remove the agent")
	p.confirm("Remove", "Removed filter-2")
	p.await("the text as it was", func() bool { return p.typed() == was })
}

func TestTheEffectOfANewPriceShowsBeforeItIsDeployed(t *testing.T) {
	s := newSite(t)
	s.serve(client.Admin, "rate-calls")
	s.runOnce("rate-calls")
	p := s.edit("rate-calls")
	p.click("rates.csv")
	p.retype("Germany,0.0140", "Germany,0.0240")
	p.see("h1", "no mistakes")
	p.click("Compare")
	p.see("main", "delivered in 2 batches", "all 0 0 1 6", "charge 0.4155 0.4655", "charge: 0.0700 → 0.1200")
	p.upload(s.path("rate-calls/samples/Master-2026-03-30.csv"))
	p.click("Try")
	p.see("main", "WHAT THE EDITS CHANGE", "all 0 0 1 3")
	p.screenshot("editor-effect")
	p.seeNo("main", "The draft has changed")
	p.retype("0.0240", "0.0340")
	p.see("main", "The draft has changed since this")
}

func largeDeck(rows int, rate func(row int) string) string {
	var deck strings.Builder
	deck.WriteString("prefix,destination,rate,initial,increment\n")
	for row := range rows {
		fmt.Fprintf(&deck, "%d,Destination %d,%s,60,60\n", 4400000+row, row, rate(row))
	}
	return deck.String()
}

func TestALargeDeckIsUploadedSearchedAndCompared(t *testing.T) {
	const rows = 100_000
	s := newSite(t)
	s.write("rate-calls/rates.csv", largeDeck(rows, func(int) string { return "0.60" }))
	s.serve(client.Admin, "rate-calls")
	p := s.edit("rate-calls")
	p.click("rates.csv")
	p.fill("line", "destination 77777")
	p.see("main", "100,001 lines; 1 match", "77779 4477777,Destination 77777,0.60")

	p.click("Upload")
	p.upload(s.write("next.csv", largeDeck(rows+1, func(row int) string { return map[bool]string{true: "0.06", false: "0.60"}[row == 54321] })))
	p.confirm("Upload", "Uploaded rates.csv")
	p.see("main", "2 added and 1 removed", "- 4454321,Destination 54321,0.60,60,60 54323 + 4454321,Destination 54321,0.06")
	p.see("h1", "no mistakes")
	p.screenshot("editor-deck")
	p.click("Deploy")
	p.see("dialog", "2 added and 1 removed")
	p.confirm("Deploy", "Deployed version 2")
	p.see("main", "From version 1 to 2", "2 added and 1 removed")
}

func TestAWorkflowIsMadeFromNothing(t *testing.T) {
	s := newSite(t)
	s.start("", "serve", "--listen", "127.0.0.1:0")
	p := s.newTab()
	p.see("main", "No workflow yet")
	p.open("Workflows")
	p.click("New")
	p.pick("select[name=example]", "rate-calls")
	p.click("Create")
	p.see("dialog", "is in the way; choose another folder")
	p.expectError("409")
	p.fill("dir", s.path("mine"))
	p.confirm("Create", "Created rate-calls")
	p.click("Start")
	p.confirm("Start", "Started run 1")
	s.awaitOutput("mine/out", "0.1800")

	p.open("Workflows")
	p.click("New")
	p.upload(s.write("exports/meters.csv", "meter;kwh\nm1;12\nm2;7\n"))
	p.seeValue("[name=dir]", "value", s.path("meters"))
	p.screenshot("create")
	p.confirm("Create", "Created meters")
	p.see("h1", "Edit meters", "no mistakes")
	s.runOnce("meters")
	s.awaitOutput("meters/out", "m2,7")
}

// BenchmarkAKeyInALongFile times a key in a deck of 8,000 rows, up to the next frame.
func BenchmarkAKeyInALongFile(b *testing.B) {
	s := newSite(b)
	s.write("rate-calls/rates.csv", largeDeck(8000, func(int) string { return "0.60" }))
	s.serve(client.Admin, "rate-calls")
	p := s.edit("rate-calls")
	p.click("rates.csv")
	p.retype("Destination 4000", "Destination ")
	for b.Loop() {
		p.press("x")
		call[bool](p, `() => new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn, 0, true)))`)
	}
}
