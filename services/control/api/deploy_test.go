package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/pkg/client"
)

const (
	ratedFlow = `name: calls
vars: { rates: rates.csv }
types: { Row: { id: string } }
tables:
  rates: { file: "${rates}", prefix: prefix, columns: { prefix: string, rate: decimal } }
agents:
  - disk: in
  - decode: { format: csv, type: Row }
  - encode: csv
  - write: out
`
	firstDeck  = "prefix,rate\n33,0.02\n44,0.01\n"
	dearerDeck = "prefix,rate\n33,0.02\n44,0.05\n"
)

func deployment(dir, flow, deck string) client.Deployment {
	return client.Deployment{Dir: dir, Files: map[string][]byte{"workflow.yaml": []byte(flow), "rates.csv": []byte(deck)}}
}

func withCalls(t *testing.T) (a server, dir string) {
	a, dir = newAPI(t, ""), t.TempDir()
	must(a.Deploy(t.Context(), deployment(dir, ratedFlow, firstDeck)))
	return a, dir
}

func draftOf(version int, name, text string) object {
	return object{"workflow": "calls", "version": version, "files": object{name: text}}
}

func expectRefusedDraft(t *testing.T, a server, draft object, status int, detail string) {
	t.Helper()
	answer := a.ask("POST", "http://localhost/v1/drafts/deploy", string(must(json.Marshal(draft))), "Content-Type: application/json")
	if !isProblem(answer, status) || !strings.Contains(answer.Body.String(), detail) {
		t.Errorf("expected %d with %q, but got %d %s", status, detail, answer.Code, answer.Body)
	}
}

func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("expected an error with %q, but got %v", text, err)
	}
}

func findingsOf(t *testing.T, a server, draft object) (found []string) {
	t.Helper()
	for _, f := range answerOf[struct{ Findings []object }](t, a, "POST", "/drafts/check", draft).Findings {
		found = append(found, fmt.Sprint(f["file"], ":", f["line"]))
	}
	return found
}

func TestAnOlderDraftUndoesALaterVersionOnlyOnPurpose(t *testing.T) {
	a, _ := withCalls(t)
	answerOf[client.Version](t, a, "POST", "/drafts/deploy", draftOf(1, "rates.csv", dearerDeck))

	stale := draftOf(1, "workflow.yaml", ratedFlow+"# a note\n")
	expectRefusedDraft(t, a, stale, http.StatusConflict, "not made from calls@2")
	stale["replace"] = 1
	expectRefusedDraft(t, a, stale, http.StatusConflict, "replaces version 2")
	stale["replace"] = 2
	if version := answerOf[client.Version](t, a, "POST", "/drafts/deploy", stale); version.Number != 3 {
		t.Errorf("deployed %+v", version)
	}
}

func TestAFolderMustHaveWhatOthersHaveChanged(t *testing.T) {
	a, dir := withCalls(t)
	ctx := t.Context()
	answerOf[client.Version](t, a, "POST", "/drafts/deploy", draftOf(1, "rates.csv", dearerDeck))

	for _, stale := range []client.Deployment{
		deployment(dir, ratedFlow, firstDeck),
		deployment(dir, ratedFlow, firstDeck+"49,0.03\n"),
		deployment(t.TempDir(), ratedFlow+"# a note\n", firstDeck),
	} {
		_, err := a.Deploy(ctx, stale)
		expectError(t, err, "lacks a change to rates.csv that is in calls@2")
	}
	must(a.Deploy(ctx, deployment(dir, ratedFlow, dearerDeck+"49,0.03\n")))
	must(a.Deploy(ctx, deployment(dir, ratedFlow, dearerDeck))) // one's own change may be undone

	back := deployment(t.TempDir(), ratedFlow, dearerDeck+"49,0.03\n")
	_, err := a.Deploy(ctx, back)
	expectError(t, err, "--replace 4")
	back.Replace = 4
	if version := must(a.Deploy(ctx, back)); version.Number != 5 {
		t.Errorf("deployed %+v", version)
	}
}

func TestAChangedNameReplacesNoOtherWorkflow(t *testing.T) {
	a, dir := withCalls(t)
	named := func(name string) string { return strings.Replace(ratedFlow, "name: calls", "name: "+name, 1) }
	must(a.Deploy(t.Context(), deployment(t.TempDir(), named("retail"), dearerDeck)))

	draft := draftOf(1, "workflow.yaml", named("retail"))
	draft["replace"] = 1
	expectRefusedDraft(t, a, draft, http.StatusConflict, "would replace the workflow of that name")
	_, err := a.Deploy(t.Context(), deployment(dir, named("retail"), firstDeck))
	expectError(t, err, "was deployed as calls, and would now replace retail@1")

	if version := answerOf[client.Version](t, a, "POST", "/drafts/deploy", draftOf(1, "workflow.yaml", named("free"))); version.Workflow != "free" {
		t.Errorf("deployed %+v", version)
	}
}

func TestADeckThatADraftSwitchesToGoesIntoTheVersion(t *testing.T) {
	a, dir := withCalls(t)
	draft := draftOf(1, "workflow.yaml", strings.Replace(ratedFlow, "rates.csv", "april.csv", 1))
	if found := fmt.Sprint(findingsOf(t, a, draft)); found != "[workflow.yaml:5]" {
		t.Errorf("with no such deck, the check has found %s", found)
	}
	expectRefusedDraft(t, a, draft, http.StatusUnprocessableEntity, "april.csv is neither in the version nor in")

	must(0, os.WriteFile(filepath.Join(dir, "april.csv"), []byte(dearerDeck), 0o666))
	answerOf[client.Version](t, a, "POST", "/drafts/deploy", draft)
	files := must(a.Store.Version(t.Context(), "calls", 2)).Files
	if len(files) != 2 || string(must(a.Store.File(t.Context(), files["april.csv"]))) != dearerDeck {
		t.Errorf("the version has %v", files)
	}
}

func TestATableThatTheServicesSupplyNeedNotBeThereYet(t *testing.T) {
	a := newAPI(t, "")
	must(a.Deploy(t.Context(), client.Deployment{Dir: t.TempDir(), Files: map[string][]byte{"workflow.yaml": []byte(ratedFlow)}}))
	if found := findingsOf(t, a, draftOf(1, "workflow.yaml", ratedFlow+"# a note\n")); len(found) > 0 {
		t.Errorf("the check has found %s", found)
	}
}

func TestAFaultInAVersionsTableIsAMistake(t *testing.T) {
	a, dir := withCalls(t)
	for _, deck := range []string{firstDeck + "49,0,07\n", firstDeck + "49,\"0,07 EUR\"\n"} {
		draft := draftOf(1, "rates.csv", deck)
		if found := fmt.Sprint(findingsOf(t, a, draft)); found != "[rates.csv:4]" {
			t.Errorf("the check has found %s", found)
		}
		expectRefusedDraft(t, a, draft, http.StatusUnprocessableEntity, "rates.csv:4")

		faulty := deployment(dir, ratedFlow, deck)
		_, err := a.Deploy(t.Context(), faulty)
		expectError(t, err, filepath.Join(dir, "rates.csv:4"))
		faulty.Vars = map[string]client.Var{"rates": {Value: "elsewhere.csv"}}
		_, err = a.Deploy(t.Context(), faulty)
		expectError(t, err, filepath.Join(dir, "rates.csv:4"))
	}
}
