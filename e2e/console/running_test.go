//go:build cluster

package console

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/weir/weir/pkg/client"
)

func TestSourcesSaysWhyEachFileIsNotCollected(t *testing.T) {
	s := newSite(t)
	s.replace("rate-calls/workflow.yaml", ", copies: read", "")
	s.serve(client.Viewer, "rate-calls")
	p := s.newTab().signIn()
	p.open("Sources")
	p.see("main table", "samples/Master-2026-03-27.csv rate-calls disk no run is collecting")

	calls := s.read("rate-calls/samples/Master-2026-03-27.csv")
	s.startRun(client.Start{Workflow: "rate-calls", Watch: true})
	s.awaitOutput("rate-calls/out", "0.1800")
	for name, content := range map[string]string{"x.CSV": "a", "x.txt": "b", "sub/a.csv": "c", "empty.csv": "", "again.csv": calls} {
		s.write("rate-calls/samples/"+name, content)
	}
	p.see("main table",
		"x.CSV rate-calls disk its name matches *.csv only in another letter case", "x.txt rate-calls disk its name does not match *.csv",
		"sub/a.csv rate-calls disk it is in a subfolder", "empty.csv rate-calls disk it is empty", "again.csv rate-calls disk it is a copy of")
	p.seeNo("main table", "no run is collecting")
	p.screenshot("sources-uncollected")
}

// failToWrite leaves a failed run, on a folder of its own, whose batch is open. It returns the variables of that run.
func (s *site) failToWrite() []string {
	s.write("rate-calls/other/a.csv", strings.ReplaceAll(s.read("rate-calls/samples/Master-2026-03-27.csv"), "17746", "27746"))
	s.write("rate-calls/blocked", "a file, and no folder")
	vars := []string{"in=other", "out=blocked/out"}
	s.runOnce("rate-calls", vars...)
	return vars
}

func TestAFailureNeedsAttentionUntilItIsMended(t *testing.T) {
	s := newSite(t)
	s.serve(client.Operator, "rate-calls")
	vars := s.failToWrite()
	s.runOnce("rate-calls")
	for i := range 5 {
		s.must(s.api.SendEvent(t.Context(), client.OwnEvent{Type: "partner", Level: "warning", Message: fmt.Sprint("warning ", i)}))
	}
	p := s.newTab().signIn()
	const attention = "section:has(> .live):has(.rows .badge, .empty)"
	p.see("main", "warning 4")
	p.see(attention, "not a directory", "Run 1")
	p.screenshot("overview-failure")

	s.must(os.Remove(s.path("rate-calls/blocked")))
	s.runOnce("rate-calls", vars...)
	p.see("main", "Runs and sources are well")

	s.runOnce("rate-calls", "in=nowhere")
	p.see(attention, "Run 4")
	p.click("Acknowledge")
	p.seeNo(attention, "Run 4")
}

func TestAFailedRunBesideAWatcher(t *testing.T) {
	s := newSite(t)
	s.serve(client.Operator, "rate-calls")
	s.startRun(client.Start{Workflow: "rate-calls", Watch: true, Vars: varsOf("timezone=UTC")})
	s.failToWrite()
	s.replace("rate-calls/rate.weir", "func consume", "// The second version.\nfunc consume")
	s.deploy("rate-calls")
	// Once this is in, the watcher has had a pass with the other run's batch open.
	s.write("rate-calls/samples/later.csv", strings.ReplaceAll(s.read("rate-calls/other/a.csv"), "27746", "37746"))
	p := s.newTab().signIn()
	p.open("Batches")
	p.see("main table", "later.csv")
	p.open("Events")
	p.see("main table", "not a directory")
	p.seeNo("main table", "no longer there")

	p.visit("#/workflows/rate-calls")
	p.see("h1", "version 2")
	p.see(".rows", "watching run 1 of version 1, not of the one that is shown here Stop…", "error run 2 of version 1")
	p.screenshot("workflow-runs")

	p.open("Sources")
	p.click("Cancel")
	p.confirm("Cancel the batch", "will go to ECS")
	p.see("main table", "cancelled a run to send it to ECS; it was cancelled by ada")
	p.visit("#/runs/2")
	starter := regexp.MustCompile(`Started \S+ \S+ by .*? Ended`).FindString(p.text(".facts"))
	p.click("Restart")
	p.fill("var:out", "out")
	p.confirm("Restart", "Restarted run 2")
	p.see("h1", "done")
	p.see(".facts", cmp.Or(starter, "who has started it"))
	p.seeNo(".facts", "by ada")
}

func TestAWatcherIsStartedAgainWithItsVariables(t *testing.T) {
	s := newSite(t)
	s.serve(client.Operator, "rate-calls")
	s.write("billed/.keep", "")
	s.startRun(client.Start{Workflow: "rate-calls", Watch: true, Vars: map[string]client.Var{"out": {Value: "billed", Base: s.dir}}})
	p := s.newTab().signIn()
	p.visit("#/workflows/rate-calls")
	p.click("Stop")
	p.confirm("Stop", "is stopping")
	p.see(".rows", "stopped run 1")
	p.click("Start")
	p.seeValue(`[name="var:out"]`, "value", "billed")
	p.seeValue(`[name=watch]`, "checked", "true")
	p.confirm("Start", "Started run 2")
	s.write("rate-calls/samples/later.csv", strings.NewReplacer("17746", "37746", ",233,", ",293,").Replace(s.read("rate-calls/samples/Master-2026-03-27.csv")))
	s.await("a file in the same folder", func() bool {
		files, _ := filepath.Glob(s.path("billed/later-*"))
		return len(files) == 1
	})
}

func TestAWorkflowThatNeedsAContextAndAVariableIsStarted(t *testing.T) {
	s := newSite(t)
	s.write("system.yaml", "contexts:\n  production: { vars: { out: billed } }\n")
	s.write("needy/workflow.yaml", "name: needy\nvars: { in: , out: }\ntypes: { Row: { id: string } }\n"+
		"agents:\n  - disk: ${in}\n  - decode: { format: csv, type: Row }\n  - encode: csv\n  - write: ${out}\n")
	s.write("needy/drop/a.csv", "id\nfirst\n")
	s.serve(client.Operator, "rate-calls", "--system", "system.yaml")
	s.deploy("needy", "--context", "production", "--var", "in=needy/drop")
	p := s.newTab().signIn()
	p.click("needy")
	p.see(".graph", "decode")
	p.click("Start")
	p.seeValue("[name=context]", "value", "production")
	p.seeValue(`[name="var:in"]`, "required", "true")
	p.seeValue(`[name="var:out"]`, "placeholder", "billed")
	p.confirm("Start", "Started run 1")
	p.see("h1", "done")
	p.see(".flow", "1 in")
}

func TestAFrozenServerShowsAndThenGivesFreshNumbers(t *testing.T) {
	s := newSite(t)
	s.serve(client.Viewer, "rate-calls")
	p := s.newTab().signIn()
	p.open("Events")
	p.see("main", "live")
	p.seeNo("main", "Loading") // only what has been shown can be out of date
	s.must(s.process.Signal(syscall.SIGSTOP))
	thaw := sync.OnceFunc(func() { s.must(s.process.Signal(syscall.SIGCONT)) })
	defer thaw()
	p.see("#stale", "The server is not answering")
	p.seeNo("main header", "live")
	thaw()
	p.seeNo("#stale", "not answering")
	// A rest of six times the wait would outlast the test's timeout.
	s.must(s.api.SendEvent(t.Context(), client.OwnEvent{Type: "partner", Message: "after the freeze"}))
	p.see("main", "after the freeze", "live")
}

func TestAHungConnectionIsNamed(t *testing.T) {
	s := newSite(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer silent.Close()
	s.write("system.yaml", fmt.Sprintf("connections:\n  billing: { url: 'postgres://weir@%s/billing?sslmode=disable' }\n", silent.Addr()))
	s.serve(client.Operator, "rate-calls", "--system", "system.yaml")
	p := s.newTab().signIn()
	p.open("Connections")
	p.click("Test billing")
	p.see("main table", "the server of billing has not answered in 1")
}

func TestASessionOutlastsALinkFromAnotherSiteAndAnotherServer(t *testing.T) {
	s := newSite(t)
	s.serve(client.Viewer, "rate-calls")
	other := &site{TB: t, dir: t.TempDir()}
	other.addExample("rate-calls")
	other.serve(client.Viewer, "rate-calls")
	p := s.newTab().signIn()
	p.navigate(other.api.Server)
	p.signIn()
	p.navigate(`data:text/html,<a href="` + s.api.Server + `/%23/runs">a link</a>`)
	p.use("a", "a link", "e => e.click()")
	p.see("h1", "Runs")
}

func TestAnAdminManagesUsers(t *testing.T) {
	s := newSite(t)
	s.serve(client.Admin, "rate-calls")
	p := s.newTab().signIn()
	p.open("Users")
	p.click("Add")
	p.fill("name", "export")
	p.confirm("Add", "Added export")
	p.click("Change export")
	p.pick("select[name=role]", "operator")
	p.confirm("Change", "Changed export")
	p.see("main table", "export operator")
	p.click("Token for export")
	p.fill("token", "nightly")
	p.confirm("Make", "Made a token")
	program := &client.Client{Server: s.api.Server, Token: p.text("dialog code")}
	_, err := program.System(t.Context())
	s.must(err)
	p.click("Close")
	p.see("main table", "nightly")
	p.screenshot("users")
	p.click("Revoke nightly")
	p.confirm("Revoke", "Revoked nightly")
	if _, err := program.System(t.Context()); err == nil {
		t.Error("the token still works")
	}
	p.click("Remove export")
	p.confirm("Remove", "Removed export")
	p.seeNo("main table", "export")
}
