//go:build cluster

package console

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/weir/weir/pkg/client"
)

// writeRows leaves a workflow that rejects each row whose n is over 100.
func (s *site) writeRows(files map[string]string) {
	s.write("rows/workflow.yaml", "name: rows\ntypes: { Row: { id: string, n: int } }\nagents:\n  - disk: in\n  - decode: { format: csv, type: Row }\n"+
		"  - script: check.weir\n  - encode: csv\n  - write: out\n")
	s.write("rows/check.weir", "func consume(r Row) {\n\tif r.n > 100 {\n\t\treject(\"LARGE\", r.id)\n\t} else {\n\t\troute(r)\n\t}\n}\n")
	for name, content := range files {
		s.write("rows/in/"+name, content)
	}
}

func numberedRows(count, n int) string {
	rows := "id,n\n"
	for i := range count {
		rows += fmt.Sprintf("r%d,%d\n", i+2, n)
	}
	return rows
}

func TestAnUndecodableLineIsRepairedInPlace(t *testing.T) {
	s := newSite(t)
	s.writeRows(map[string]string{"a.csv": "n,id\r\n1,good\r\nseven,bad\r\n2,good\r\n"})
	s.serve(client.Operator, "rows")
	s.runOnce("rows")
	p := s.newTab().signIn()
	p.open("ECS")
	p.openFirstRow()
	p.click("Edit")
	p.retype("seven", "7x")
	p.click("Preview")
	p.see("dialog", "STILL CANNOT BE DECODED", "7x")
	p.retype("7x", "7")
	p.click("Preview")
	p.see("dialog .tree", "id bad n 7")
	p.screenshot("repair")
	p.confirm("Apply", "Edited entry")
	p.see("h1", "edited")
	p.click("Replay")
	p.confirm("Replay", "1 delivered")
	s.awaitOutput("rows/out", "bad,7")
}

func TestARepairTellsOfFurtherRecordsAndUndoesNoOtherEdit(t *testing.T) {
	s := newSite(t)
	s.writeRows(map[string]string{"a.csv": "n,id\n1,good\nseven,bad\n2,good\n"})
	s.serve(client.Operator, "rows")
	s.runOnce("rows")
	p := s.newTab().signIn()
	p.open("ECS")
	p.openFirstRow()
	p.click("Edit")
	p.retype("seven,bad", "7,bad\n8,more")
	p.click("Preview")
	p.see("dialog", "holds 2 records")
	_, err := s.api.Upload(t.Context(), 1, strings.NewReader("9,bad\n"))
	s.must(err)
	p.click("Apply")
	p.see("dialog", "has been changed since it was shown")
	p.expectError("409")
}

func TestACancelledFileIsShownUnpackedAtItsLine(t *testing.T) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	fmt.Fprint(zipper, strings.Replace(numberedRows(500, 1), "r321,1", "r321,999", 1))
	s := newSite(t)
	s.must(zipper.Close())
	s.writeRows(map[string]string{"calls 1.csv.gz": packed.String()})
	s.replace("rows/check.weir", `reject("LARGE", r.id)`, `cancelBatch("too large")`)
	s.serve(client.Operator, "rows")
	s.runOnce("rows")
	p := s.newTab().signIn()
	p.open("ECS")
	p.openFirstRow()
	p.see(".named", "321 r321,999")
	p.screenshot("entry-cancelled")
	p.click("Later lines")
	p.see(".diff", "345 r345,1")
	p.click("Download")
	if p.downloaded("calls 1.csv.gz") != packed.String() {
		t.Error("the download differs")
	}
}

func TestEntriesAreTickedOverPagesAndFollowedThroughAnEdit(t *testing.T) {
	s := newSite(t)
	s.writeRows(map[string]string{"a.csv": numberedRows(60, 500) + "odd,700\nodd,700\n"})
	s.serve(client.Operator, "rows")
	s.runOnce("rows")
	p := s.newTab().signIn()
	p.visit("#/ecs?where=n%3D700")
	p.see("[aria-label=Codes]", "All 2 LARGE 2")
	p.click("Choose all")
	p.click("Edit")
	p.pick("dialog select", "n")
	p.fill("set:n", "70")
	p.click("Preview")
	p.confirm("Apply", "Edited 2 records")
	p.see("main tbody", "edited")
	p.seeValue("[name=where]", "value", "n=70")
	p.click("Choose all")
	p.click("Replay")
	p.confirm("Replay", "2 delivered")

	p.visit("#/ecs?code=LARGE")
	p.click("All on this page")
	p.click("Next page")
	p.seeNo("main", "Next page")
	p.click("Entry ")
	p.see("h2 + .actions", "51 ticked")
	p.click("Discard")
	p.fill("reason", "tests")
	p.click("Preview")
	p.confirm("Discard", "Discarded 51 entries")
	p.see("h2 + .actions", "tick them or")
	p.seeNo("h2 + .actions", "Discard")
}

func TestTheFocusStaysOnItsRow(t *testing.T) {
	s := newSite(t)
	s.serve(client.Operator, "rate-calls")
	s.runOnce("rate-calls")
	p := s.newTab().signIn()
	p.open("Runs")
	p.use("tbody a", "1", "e => e.focus()")
	s.runOnce("rate-calls", "in=nowhere")
	p.see("main tbody", "error")
	p.see(":focus", "1")
	p.seeValue(":focus", "hash", "#/runs/1")
	p.use("td.clip button", "", "e => e.click()")
	p.see("dialog", "no such file or directory")
}

// tabTo presses Tab until a control has the focus whose name starts with a text, and then a key.
func (p *tab) tabTo(name, key string) {
	p.Helper()
	const hasFocus = `name => (e => e.matches("a, button, input, select") && (e.ariaLabel ?? (e.name || e.textContent)).startsWith(name))(document.activeElement)`
	p.await("the focus on "+name, func() bool {
		if call[bool](p, hasFocus, name) {
			return true
		}
		p.press(kb.Tab)
		return false
	})
	p.press(key)
}

// repairByKeyboard starts the example, finds its rejected call, replays that, and finds its charge.
func (p *tab) repairByKeyboard() {
	p.tabTo("rate-calls", kb.Enter)
	p.tabTo("Start", kb.Enter)
	p.see("dialog", "Keep collecting")
	p.tabTo("var:in", kb.Enter)
	p.see("h1", "done")
	p.tabTo("Its entries in ECS", kb.Enter)
	p.see("main table", "no rate for")
	p.tabTo("ECS", kb.Enter)
	p.tabTo("Entry ", " ")
	p.tabTo("Replay", kb.Enter)
	p.tabTo("var:rates", "rates-fixed.csv"+kb.Enter)
	p.see("#notices", "1 delivered")
	p.tabTo("Usage", kb.Enter)
	p.tabTo("where", "destination=Australia"+kb.Enter)
	p.see("main tbody", "Australia 0.0560")
	p.tabTo("Audit", kb.Enter)
	p.see("tfoot", "closed 1395 0.4715")
}

func TestTheMainPathWorksByKeyboardAlone(t *testing.T) {
	s := newSite(t)
	s.serve(client.Operator, "rate-calls")
	s.newTab().signIn().repairByKeyboard()
}
