package simulation

import (
	"fmt"
	"os"
	"path/filepath"
)

// A format writes calls. Each write to a file is open, the records and close; the first follows the header.
type format struct {
	extension, decode           string
	header, open, record, close string
}

var (
	csv   = format{extension: ".csv", decode: "{ format: csv, type: Call }", header: "id,callee,seconds\n", record: "%s,%s,%d\n"}
	jsonl = format{extension: ".jsonl", decode: "{ format: jsonl, type: Call }", record: `{"id":%q,"callee":%q,"seconds":%d}` + "\n"}
	xml   = format{
		extension: ".xml",
		decode:    "calls.yaml",
		open:      "<calls>\n",
		record:    "<call><id>%s</id><callee>%s</callee><seconds>%d</seconds></call>\n",
		close:     "</calls>\n",
	}
)

const callFields = "{ id: string, callee: string, seconds: int }"

const rateScript = `func consume(call Call) {
	row, found := rates.longest(call.callee)
	if !found {
		reject("NO_RATE", "no rate for "+call.callee)
		return
	}
	route(Rated{id: call.id, callee: call.callee, seconds: call.seconds, charge: row.rate * call.seconds})
}
`

// A workflow is what varies from one seed's workflow to the next.
type workflow struct {
	name   string
	format format
	dedupe bool
	after  string
	// base holds in, done and out, as seen from the workflow's folder.
	base string
	// staging is where output waits for its commit.
	staging string
}

func (f workflow) yaml() []byte {
	text := fmt.Sprintf("name: %s\ntrace: id\ntypes:\n", f.name)
	if f.format != xml {
		text += "  Call: " + callFields + "\n"
	}
	text += "  Rated: { id: string, callee: string, seconds: int, charge: int }\n"
	text += "tables:\n  rates: { file: rates.csv, prefix: prefix, columns: { prefix: string, rate: int } }\n"
	text += fmt.Sprintf("agents:\n  - disk: { dir: %s/in, match: '*%s', after: %s", f.base, f.format.extension, f.after)
	if f.after == "move" {
		text += fmt.Sprintf(", move_to: %s/done", f.base)
	}
	if f.after != "leave" {
		text += ", settle: 1s"
	}
	text += " }\n  - decode: " + f.format.decode + "\n"
	if f.dedupe {
		text += "  - dedupe: { key: [id], window: 30d }\n"
	}
	return fmt.Appendf(nil, "%s  - script: rate.weir\n  - encode: csv\n  - write: %s/out\n", text, f.base)
}

// install chooses a workflow, and writes it to the folder w.
func (w *world) install() {
	w.flow = workflow{
		name:    "calls",
		format:  pick(w, []format{csv, csv, csv, jsonl, xml}),
		dedupe:  w.oneIn(3),
		after:   pick(w, []string{"leave", "leave", "move", "delete"}),
		base:    pick(w, []string{".", ".."}),
		staging: pick(w, []string{"data", "data", "beside", "out", "out"}),
	}
	w.tell("%s, dedupe %t, after %s, in and out under w/%s, staged in %s",
		w.flow.format.extension, w.flow.dedupe, w.flow.after, w.flow.base, w.flow.staging)
	for _, dir := range []string{w.path("w"), w.path("elsewhere"), w.path("billing"), w.in(""), w.out()} {
		w.must(os.MkdirAll(dir, 0o777))
	}
	w.home = w.path(pick(w, []string{".", "w"}))
	w.shell = w.home
	w.write(w.path("w", "workflow.yaml"), w.flow.yaml())
	w.write(w.path("w", "rate.weir"), []byte(rateScript))
	w.write(w.path("w", "calls.yaml"), []byte("kind: xml\nrecord: calls/call\nfields: "+callFields+"\n"))
	w.installDeck()
	w.blockStaging()
}

// blockStaging puts files in the way of the better places, as another file system would bar them.
func (w *world) blockStaging() {
	if w.flow.staging == "data" {
		return
	}
	w.must(os.Mkdir(filepath.Join(w.home, ".weir"), 0o777))
	w.write(filepath.Join(w.home, ".weir", "staging"), nil)
	if w.flow.staging == "out" {
		w.write(filepath.Join(filepath.Dir(w.out()), ".weir-out"), nil)
	}
}

func (w *world) in(name string) string {
	return w.path("w", w.flow.base, "in", name)
}

func (w *world) out() string {
	return w.path("w", w.flow.base, "out")
}
