//go:build cluster

package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weir/weir/pkg/client"
)

const markup = `<img src=x onerror=alert(1)><b>bold`

// writeMarkup leaves a workflow that puts markup in a record, a code, a message and a file's
// name, and that cancels one batch.
func (s *site) writeMarkup() {
	s.write("marked/workflow.yaml", `name: marked
types:
  Row: { id: string }
agents:
  - disk: in
  - decode: { format: csv, type: Row }
  - script: check.weir
  - encode: csv
  - write: out
`)
	s.write("marked/check.weir", `func consume(r Row) {
	if r.id == "broken" {
		cancelBatch("`+markup+`")
	} else if r.id == "fixed" {
		route(r)
	} else {
		reject(r.id, r.id)
	}
}
`)
	s.write("marked/in/"+markup+".csv", "id\n"+markup+"\n")
	s.write("marked/in/whole.csv", "id\nbroken\n")
}

func (p *tab) seeMarkupAsText(selectors ...string) {
	p.Helper()
	for _, selector := range selectors {
		p.see(selector, markup)
	}
	if !call[bool](p, `() => !document.querySelector("main img, main b, dialog img, dialog b")`) {
		p.Errorf("markup has become elements, on the page %s", p.text("h1"))
	}
}

func TestMarkupStaysTextAndACancelledBatchIsReplaced(t *testing.T) {
	s := newSite(t)
	s.writeMarkup()
	s.serve(client.Operator, "marked")
	s.runOnce("marked")
	p := s.newTab().signIn()
	p.seeMarkupAsText("main code", ".rows button")
	p.screenshot("overview-attention")
	for _, page := range []string{"Batches", "Events", "ECS"} {
		p.open(page)
		p.seeMarkupAsText("main table")
	}
	p.click(markup)
	p.see("h2 + .actions", "Choose all that match")
	p.openFirstRow()
	p.seeMarkupAsText(".fault strong", ".fault ol", ".fault dl", ".tree")
	p.click("Discard")
	p.fill("reason", markup)
	p.click("Preview")
	p.see("dialog", "This would discard 1 "+markup)
	p.confirm("Discard", "Discarded 1 entry")
	p.see("main table", "discarded ada "+markup)
	p.seeMarkupAsText()

	p.visit("#/ecs?state=all")
	p.see("[aria-label=Codes]", "All 2", markup+" 1", "CANCELLED 1")
	p.visit("#/ecs")
	p.click("CANCELLED")
	p.see("h2 + .actions", "Choose all that match")
	p.openFirstRow()
	p.click("Download")
	if got := p.downloaded("whole.csv"); got != "id\nbroken\n" {
		t.Errorf("downloaded %q", got)
	}
	p.screenshot("entry-batch")
	p.click("Replace")
	p.upload(s.write("fixed.csv", "id\nfixed\n"))
	p.confirm("Replace", "Replaced the bytes")
	p.see("pre.text", "fixed")
	p.click("Replay")
	p.confirm("Replay", "Replaying in run 2")
	s.awaitOutput("marked/out", "fixed")
	s.awaitEnd(2)

	p.open("Audit")
	p.pick("select[name=by]", "source")
	p.seeMarkupAsText("main table")
	p.click("Export CSV")
	if got, want := p.downloaded("audit-by-source.csv"), markup+`.csv",1,0,1,0,0,0,0,0,1,0,0,0,0,1,"","",0`; !strings.Contains(got, want) {
		t.Errorf("expected %s in the export:\n%s", want, got)
	}
	// No source on a disk has a name that starts as a formula does.
	call[bool](p, `async () => (await import("./console/csv.js")).downloadCSV("cells.csv", [["=1+1", " +1", "-1", "@A1", "\tx", 'a"b', -1]])`)
	if got, want := p.downloaded("cells.csv"), `"'=1+1","' +1","'-1","'@A1","'`+"\t"+`x","a""b",-1`+"\r\n"; got != want {
		t.Errorf("exported %q, not %q", got, want)
	}
}

func TestAViewerChangesNothingAndNorDoesAnotherSite(t *testing.T) {
	s := newSite(t)
	s.serve(client.Viewer, "rate-calls")
	s.runOnce("rate-calls")
	p := s.newTab()
	p.fill("name", "ada")
	p.fill("password", "not the password")
	p.click("Sign in")
	p.see("[role=alert]", "The name or the password is wrong")
	p.expectError("401")
	p.signIn()

	var entry int64
	for found, err := range s.api.Entries(t.Context(), client.EntryQuery{}) {
		s.must(err)
		entry = found.ID
	}
	for address, shown := range map[string]string{
		"#/workflows/rate-calls": "Graph", "#/workflows/rate-calls?edit=true": "Only an admin", "#/runs/1": "Details",
		"#/ecs?code=NO_RATE": "Entries, oldest first", fmt.Sprint("#/ecs/", entry): "History",
	} {
		p.visit(address)
		p.see("main", shown)
		if offered := strings.NewReplacer("Search", "", "Copy", "").Replace(p.text("main button, main .button")); strings.TrimSpace(offered) != "" {
			t.Errorf("%s offers a viewer %q", address, offered)
		}
	}
	const discard = `{"select": {"code": "NO_RATE"}, "reason": "none"}`
	if status := call[int](p, `async body => (await fetch("v1/ecs/discards", {method: "POST", body})).status`, discard); status != http.StatusForbidden {
		t.Errorf("a viewer's discard was answered with %d", status)
	}
	p.expectError("403")
	if cookies := call[string](p, `() => "[" + document.cookie + "]"`); cookies != "[]" {
		t.Errorf("a script can read the cookies %s", cookies)
	}
	if !call[bool](p, `() => { try { document.body.innerHTML = "<b>"; } catch { return true; } }`) {
		t.Error("the content security policy lets a string become markup")
	}
	p.expectError("TrustedHTML")

	// Another port is the same site, so the browser sends the cookie, now of one who may start runs.
	_, err := s.api.SetUser(t.Context(), client.UserChange{Name: "ada", Role: client.Admin})
	s.must(err)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><main><form method="post" action="%s/v1/runs/clean-stale"><button>Go</button></form></main>`, s.api.Server)
	}))
	defer other.Close()
	p.navigate(other.URL)
	p.click("Go")
	p.see("body", "a page of another origin cannot")
	p.expectError("403")
	if s.openEntries() != 1 {
		t.Error("the entry is no longer open")
	}
}
