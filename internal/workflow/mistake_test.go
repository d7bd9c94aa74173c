package workflow_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/workflow"
)

// mistakes returns a line for each finding in an invalid workflow.
func (f *folder) mistakes(yaml string) string {
	f.Helper()
	_, err := f.load(yaml)
	report, invalid := errors.AsType[config.Report](err)
	if !invalid {
		f.Errorf("got %v for %.300s", err, yaml)
	}
	for i := range report {
		report[i].Quote = ""
	}
	return report.Error()
}

func TestAMistakeInAnAgentIsReportedOnceAtItsPlace(t *testing.T) {
	for written, want := range map[string]string{
		"fliter: billsec > 0":                       `6:5: unknown agent "fliter"; did you mean "filter"?`,
		"aggregate: {by: src}":                      `6:5: unknown agent "aggregate"; choose from disk, decode, filter, dedupe, script, encode, write, probe`,
		"encode: cvs\n    name: first":              `6:13: first: unknown format "cvs"; did you mean "csv"?` + "\nworkflow.yaml:8:5: encode: first sends raw bytes, but this agent takes records; decode the bytes first",
		"probe: {cuont: 1}":                         `6:13: probe: unknown setting "cuont"; did you mean "count"?`,
		"probe: {retry: {time: 1}}":                 `6:21: probe: unknown setting "time"; did you mean "times"?`,
		"probe: {count: many}":                      `6:20: probe: count must be a whole number, not "many"`,
		"probe: {on: yes}":                          `6:17: probe: on must be true or false, not "yes"`,
		"probe: {wait: 30}":                         `6:19: probe: wait must be a length of time above zero, such as 500ms, 10s, 12h or 30d, not "30"`,
		`probe: {paths: ""}`:                        "6:21: probe: paths is empty; it must name a file or a folder",
		"probe: {text: [a]}":                        "6:19: probe: text takes a single value, not a list",
		`probe: "é/${dri}"`:                         `6:15: unknown variable "dri"; did you mean "dir"?`,
		"probe: *.csv":                              "6:12: YAML reads a value that starts with * as an alias; put quotes around it",
		"filter: !answered":                         "6:13: YAML reads a value that starts with ! as a tag; put quotes around it",
		"probe: {text: ${dir}}":                     `6:20: ',' or '}' must be specified; put quotes around a value that has braces, as in "${name}"`,
		"dedupe: {key: src}":                        `6:5: dedupe: the setting "window" is missing. How long a key is kept after the later of its commit and its record's time, such as 30d.`,
		"dedupe: {key: [src, uniqeid], window: 1d}": `6:25: dedupe: Asterisk has no field "uniqeid"; did you mean "uniqueid"?`,
		`filter: src == "é" && bilsec > 0`:          `6:27: filter: Asterisk has no field "bilsec"; did you mean "billsec"?`,
		"script: gone.weir":                         "6:13: script: cannot read the script: open gone.weir: no such file or directory",
		"{probe: x, name: a b}":                     `6:22: "a b" is not a valid name; use letters, digits, - and _`,
		"{probe: x, name: disk}":                    `6:6: the agent on line 4 is named "disk" too; add a line name: NAME to one of them`,
		"{probe: x, rotes: encode}":                 `6:16: probe: only name, routes, totals, roll and partitions can stand beside an agent, not "rotes"; did you mean "routes"?`,
		"{probe: x, routes: encod}":                 `6:24: probe: route "out" leads to "encod", but no agent has that name; did you mean "encode"?`,
		"{probe: x, routes: [encode, probe]}":       `6:33: probe: route "out" closes a cycle: probe -> probe; lead it to a later agent`,
		"encode: csv\n    name: first":              "8:5: encode: first sends raw bytes, but this agent takes records; decode the bytes first",
	} {
		f := newFolder(t)
		f.expect(f.mistakes(with("vars: {dir: x}", written)), "workflow.yaml:"+want)
	}
}

func TestAMistakeInASectionIsReportedOnceAtItsPlace(t *testing.T) {
	for section, want := range map[string]string{
		"var: {a: b}":                    `2:1: unknown section "var"; did you mean "vars"?`,
		"name: again":                    `2:1: mapping key "name" already defined at [1:1]`,
		"vars: [a]":                      "2:7: expected keys and values but found a list",
		"vars: {a: }":                    "2:8: the variable a has no default; give it a value with --var a=VALUE",
		`vars: {a: b, c: "${a}"}`:        "2:18: a variable's value cannot use another variable",
		"on_cancel: stop":                `2:12: on_cancel is continue, abort or {abort_after: N}, not "stop"`,
		"on_cancel: {abort_after: 0}":    "2:26: on_cancel: abort_after must be 1 or more",
		"types: {T: {a: strng}}":         `2:16: T.a: unknown type "strng"; did you mean "string"?`,
		"types: {T: {a: lst(int)}}":      `2:16: T.a: unknown type "lst(…)"; did you mean "list"?`,
		"types: {T: {a: list(T)}}":       "2:16: T.a: T cannot hold itself",
		"types: {T: {a: decimal(20)}}":   "2:16: T.a: a decimal has 0 to 19 places, not 20",
		"types: {T: {a: table(int)}}":    "2:16: T.a: a table's rows are records, not int",
		`types: {T: {a: "map(ip, ip)"}}`: "2:17: T.a: a map's key is a string or an int, not ip",
		"types: {T: {}}":                 "2:12: T has no fields; write them as {id: string, amount: decimal}",
		"types: {int: {a: int}}":         "2:9: int is a built-in type; choose another name",
		"types: {Asterisk: {a: int}}":    "5:5: decode: two different types are named Asterisk",
		"tables: {t: {file: t.csv}}":     `2:10: t: the setting "columns" is missing; write them as {prefix: string, rate: decimal}`,
		"tables: {t: {file: t.csv, prefix: cdoe, columns: {code: string}}}": `2:35: t: the table has no column "cdoe"; did you mean "code"?`,
	} {
		f := newFolder(t)
		f.expect(f.mistakes(with(section, "probe")), "workflow.yaml:"+want)
	}
}

func TestAFileThatIsNoWorkflowIsExplained(t *testing.T) {
	for yaml, want := range map[string]string{
		"":                      ": expected one YAML document but found 0",
		"a: b\n---\nc: d":       ": expected one YAML document but found 2",
		"- disk":                ":1:1: expected keys and values but found a list",
		"name: test":            ":1:1: the workflow has no agents; list them under agents, from a collector to a forwarder",
		"name: t\nagents: disk": ":2:9: expected a list but found a single value",
	} {
		f := newFolder(t)
		f.expect(f.mistakes(yaml), "workflow.yaml"+want)
	}
	f := newFolder(t)
	_, err := workflow.Load(f.dir, nil, workflow.Catalog{})
	f.expect(err, "workflow.yaml: no such file or directory; name a folder that holds a workflow.yaml, such as examples/rate-calls")
}

func TestAllMistakesAreReportedAtOnceWithTheirLines(t *testing.T) {
	const yaml = `name: test
vars: {in: calls}
agents:
  - disk: {dir: "${in}", after: mvoe}
  - decode: asterisk
  - dedup: {key: [uniqeid], window: 1d}
  - script: rate.weir
  - write: out
`
	// An editor's byte order mark and line ends move nothing.
	for _, saved := range []string{yaml, "\uFEFF" + strings.ReplaceAll(yaml, "\n", "\r\n")} {
		f := newFolder(t)
		f.vars = map[string]config.Var{"inn": {}}
		f.write("rate.weir", "func consume(call Asterisk) {\n\tdebug(call.bilsec)\n\troute(call)\n}\n")
		_, err := f.load(saved)
		f.expect(err, `workflow.yaml:1:1: --var inn: the workflow has no such variable; did you mean "in"?
    name: test
    ^
workflow.yaml:4:33: disk: after cannot be "mvoe"; did you mean "move"?
      - disk: {dir: "${in}", after: mvoe}
                                    ^
workflow.yaml:6:5: unknown agent "dedup"; did you mean "dedupe"?
      - dedup: {key: [uniqeid], window: 1d}
        ^
workflow.yaml:6:19: dedupe: Asterisk has no field "uniqeid"; did you mean "uniqueid"?
      - dedup: {key: [uniqeid], window: 1d}
                      ^
workflow.yaml:8:5: write: script sends Asterisk records, but this agent takes raw bytes; encode the records first
      - write: out
        ^
rate.weir:2:13: Asterisk has no field "bilsec"; did you mean "billsec"?
    	debug(call.bilsec)
    	           ^`)
	}
}

func TestAForwarderBeforeDedupeIsWarnedOfInAPlainList(t *testing.T) {
	f := newFolder(t)
	f.expect(f.mistakes(with("", "probe")+"  - dedupe: {key: uniqueid, window: 1d}\n"),
		`workflow.yaml:8:5: warning: write: records reach this forwarder without passing dedupe, so their duplicates are delivered too
workflow.yaml:9:5: dedupe: no route leads to this agent; put it after a collector, or name it in an agent's routes`)
}

func TestAWorkflowBeyondALimitIsRefused(t *testing.T) {
	// chain declares types that each hold the one before.
	chain := func(length int, fields string) string {
		section := "types:\n  T0: {a: int}"
		for i := range length {
			section += fmt.Sprintf("\n  T%d: {%s}", i+1, strings.ReplaceAll(fields, "T", fmt.Sprint("T", i)))
		}
		return with(section, "probe")
	}
	for _, c := range []struct{ yaml, want string }{
		{with("# "+strings.Repeat("x", 256<<10), "probe"), "larger than the limit of 256 KiB"},
		{with("vars: "+strings.Repeat("[", 65), "probe"), "lists and keys nest deeper than the limit of 64"},
		{with("", strings.Repeat("- ", 65)), "lists and keys nest deeper than the limit of 64"},
		{with("", "probe"+strings.Repeat("\n  - probe", 500)), "more agents than the limit of 500"},
		{chain(1, "a: "+strings.Repeat("list(", 65)+"T"+strings.Repeat(")", 65)), "types nest deeper than the limit of 64"},
		{chain(65, "a: T"), "types nest deeper than the limit of 64"},
		{chain(33, "a: list(T)"), "types nest deeper than the limit of 64"},
		{chain(20, "a: T, b: T"), "more than the limit of 100000 fields"},
		{chain(20, "a: list(T), b: list(T)"), "more than the limit of 100000 fields"},
	} {
		if got := newFolder(t).mistakes(c.yaml); !strings.Contains(got, c.want) {
			t.Errorf("got %.300s, want %s", got, c.want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(with("vars: {a: b}\non_cancel: {abort_after: 2}", `probe: {text: "${a}", paths: [&p x, *p], retry: {times: 1}}`))
	f.Add(with(`types: {T: {a: "map(int, list(U))?"}, U: {b: decimal(2)}}`, "{filter: billsec > 0, name: f, routes: {out: [encode]}}"))
	f.Add(with("tables:\n  t:\n    file: t.csv\n    prefix: p\n    columns:\n      p: string", "dedupe: {key: [src], window: 1d}"))
	f.Add("? a\n: !!str |\n  b\n<<: {agents: [[], ~, {routes: a}]}\n")
	reused := newFolder(f)
	f.Fuzz(func(t *testing.T, yaml string) {
		reused.TB = t
		w, err := reused.load(yaml)
		if err == nil {
			_, err = engine.New(w.Plan)
		} else if report, invalid := errors.AsType[config.Report](err); invalid && report.Error() != "" {
			return
		}
		if err != nil {
			t.Fatalf("neither a report nor a plan that can run: %v", err)
		}
	})
}
