package api_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/internal/agents/decode"
	"github.com/weir/weir/internal/agents/dedupe"
	"github.com/weir/weir/internal/agents/disk"
	"github.com/weir/weir/internal/agents/encode"
	"github.com/weir/weir/internal/agents/script"
	"github.com/weir/weir/internal/agents/write"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

var catalog = workflow.Catalog{
	Agents:  []agent.Factory{disk.Factory, decode.Factory, dedupe.Factory, script.Factory, encode.Factory, write.Factory},
	Formats: format.Catalog{Formats: []format.Format{csv.Format}},
}

type object = map[string]any

func TestASettingIsChangedHoweverItsAgentIsWritten(t *testing.T) {
	a := newAPI(t, "")
	for _, c := range []struct {
		was, setting, value, now string
		beside                   bool
	}{
		{was: "disk: in", setting: "dir", value: `"other"`, now: "disk: other"},
		{was: "disk: in", setting: "match", value: `"*.csv"`, now: `disk: { dir: in, match: "*.csv" }`},
		{was: "disk: in", setting: "dir", now: "disk: {}"},
		{was: "disk:", setting: "dir", value: `"007"`, now: "disk: { dir: 007 }"},
		{was: "disk", setting: "dir", value: "in", now: "{ disk: { dir: in } }"},
		{was: "disk: in", setting: "routes", value: `{"out": ["a", "b"]}`, beside: true, now: "disk: in\n    routes: { out: [a, b] }"},
	} {
		change := object{"text": "agents:\n  - " + c.was + "\n  - write: out\n", "agent": 0, "setting": c.setting, "value": c.value, "beside": c.beside}
		if got := answerOf[string](t, a, "POST", "/drafts/set", change); got != "agents:\n  - "+c.now+"\n  - write: out\n" {
			t.Errorf("%+v: got\n%s", c, got)
		}
	}
}

func TestATryShowsEachAgentsRecordsAndWritesNothing(t *testing.T) {
	a, dir := newAPI(t, ""), t.TempDir()
	must(a.Deploy(t.Context(), client.Deployment{Dir: dir, Files: map[string][]byte{
		"keep.weir": []byte("func consume(r Row) { route(r) }"),
		"workflow.yaml": []byte(`name: rows
types: { Row: { id: string, n: int } }
agents:
  - disk: in
  - decode: { format: csv, type: Row }
  - dedupe: { key: id, window: 1d }
  - script: keep.weir
  - encode: csv
    roll: { records: 1000 }
  - write: out
`),
	}}))
	const edited = "func consume(r Row) {\nif r.n < 0 { reject(\"NEGATIVE\", r.id) } else { route(r); hintEndBatch() }\n}"
	draft := object{"workflow": "rows", "version": 1, "files": object{"keep.weir": edited}}
	tried := answerOf[struct {
		Balance  client.Sheet
		Records  map[string][]struct{ Record json.RawMessage }
		Bytes    map[string]string
		Rejected []client.Entry
	}](t, a, "POST", "/drafts/try", object{"draft": draft, "name": "a.csv", "sample": []byte("id,n\na,1\na,1\nb,-2\nc,three\nd,4\n")})

	if want := (client.Balance{In: 5, Out: 2, Duplicates: 1, Errors: 2}); tried.Balance.Total != want {
		t.Errorf("the balance is %+v", tried.Balance.Total)
	}
	if got := fmt.Sprintf("%s", tried.Records["script"]); got != `[{{"id":"a","n":1}} {{"id":"b","n":-2}} {{"id":"d","n":4}}]` {
		t.Errorf("the script was given %s", got)
	}
	if out := tried.Bytes["write"]; !strings.HasPrefix(out, "id,n\na,1\n") || !strings.HasSuffix(out, "d,4\n") {
		t.Errorf("it would write %q", out)
	}
	if len(tried.Rejected) != 2 || tried.Rejected[0].Message != "b" || tried.Rejected[1].Line != 5 {
		t.Errorf("it has rejected %+v", tried.Rejected)
	}
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("it has left %v", left)
	}

	draft["files"] = object{"keep.weir": strings.Replace(edited, "r.n", "r.m", 1)}
	if checked := answerOf[struct{ Findings []object }](t, a, "POST", "/drafts/check", draft); len(checked.Findings) != 1 ||
		fmt.Sprint(checked.Findings[0]["file"], checked.Findings[0]["line"]) != "keep.weir2" {
		t.Errorf("the check has found %v", checked.Findings)
	}
}
