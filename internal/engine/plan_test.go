package engine_test

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

func TestEachFaultOfAGraphIsReportedOnce(t *testing.T) {
	out := node("sink", new(sink))
	const unchecked = "warning: write: records reach this forwarder without passing dedupe, so their duplicates are delivered too"
	for name, c := range map[string]struct {
		nodes []plan.Spec
		want  string
	}{
		"cycle": {
			decoded(node("a", pass), node("b", pass, "a", "sink"), out),
			`b: route "out" closes a cycle: a -> b -> a; lead it to a later agent`,
		},
		"route to itself": {
			decoded(node("a", pass, "a", "sink"), out),
			`a: route "out" closes a cycle: a -> a; lead it to a later agent`,
		},
		"unknown target": {
			decoded(node("a", pass, "snk"), out),
			`a: route "out" leads to "snk", but no agent has that name; did you mean "sink"?`,
		},
		"no forwarder": {
			decoded(),
			`decode: route "out" leads nowhere, so its Word records would be lost; add an agent after this one, and end with a forwarder`,
		},
		"loose route": {
			decoded(node("a", sending(wordType, nil, "out", "late")), out),
			`a: route "late" leads nowhere, so its Word records would be lost; add late: AGENT to this agent's routes`,
		},
		"unknown route":  {decoded(node("a", pass, "sink", "otu:sink"), out), `a: this agent has no route "otu"; did you mean "out"?`},
		"link repeated":  {decoded(node("a", pass, "sink", "sink"), out), `a: route "out" leads to sink twice`},
		"into collector": {decoded(node("a", pass, "sink", "collect"), out), `a: route "out" leads to collect, a collector, which takes no input`},
		"not decoded": {
			[]plan.Spec{node("collect", collector{}), out},
			"sink: collect sends raw bytes, but this agent takes records; decode the bytes first",
		},
		"not encoded": {
			decoded(node("write", new(byteSink))),
			"write: decode sends Word records, but this agent takes raw bytes; encode the records first",
		},
		"join of two types": {
			decoded(node("a", pass, "sink", "b"), node("b", sending(numberType, nil, "out"), "sink"), out),
			`b: route "out" carries Number records, but sink is already given Word records, and routes that join must carry one type`,
		},
		"join of bytes": {
			decoded(node("a", pass, "b", "c"), node("b", encoder, "write"), node("c", encoder, "write"), node("write", new(byteSink))),
			`c: route "out" carries raw bytes, but write is already given bytes, and the two would be mixed; join the records, and encode them once`,
		},
		"two decoders": {
			[]plan.Spec{node("collect", collector{}, "a", "b"), node("a", decoder{}, "sink"), node("b", decoder{}), out},
			"collect: both a and b decode this collector's bytes; decode once, and branch after that",
		},
		"route of ints":          {decoded(node("a", sending(udr.IntType, nil, "out")), out), `a: route "out" must carry records or raw bytes`},
		"forwarder after dedupe": {decoded(node("dedupe", keeper(nil)), out), ""},
		"forwarder beside dedupe": {
			decoded(node("a", pass, "write", "dedupe"), node("write", new(sink)), node("dedupe", keeper(nil)), out),
			unchecked,
		},
		"forwarder before dedupe": {
			decoded(node("encode", encoder), node("write", new(byteSink)), node("dedupe", keeper(nil))),
			"dedupe: no route leads to this agent; put it after a collector, or name it in an agent's routes\n" + unchecked,
		},
		"forwarder before another agent": {
			decoded(out, node("late", pass)),
			"late: no route leads to this agent; put it after a collector, or name it in an agent's routes",
		},
	} {
		_, problems := plan.New(plan.Graph{Nodes: c.nodes, Types: new(udr.Registry)})
		var lines []string
		for _, problem := range problems {
			line := problem.Agent + ": " + problem.Message
			if problem.Warning {
				line = "warning: " + line
			}
			lines = append(lines, line)
		}
		same(t, name, strings.Join(lines, "\n"), c.want)
	}
}

func TestTypesAreCarriedThroughAgentsThatDeclareNone(t *testing.T) {
	var seen []any
	last := configured{configure: func(c agent.Config) {
		c.Output(agent.MainRoute, c.Input())
		seen = []any{c.Name(), c.Input(), c.Workflow().Agent("last").Before, c.Workflow().Agent("last").Routes, c.System().Types().Names()}
	}}
	newRig(t, decoded(node("retype", sending(numberType, nil, "out")), node("plain", pass), node("last", last), node("sink", new(sink))))
	same(t, "configuration", seen, "[last Number [plain] [out] [Number Word]]")
}

func TestWhatIsSharedIsBuiltOnceForAllPipelines(t *testing.T) {
	built := 0
	sharer := configured{configure: func(c agent.Config) {
		c.Output(agent.MainRoute, wordType)
		same(t, "shared", must(c.Shared(func() (any, error) { built++; return built, nil })), "1")
	}}
	checked, _ := plan.New(plan.Graph{Nodes: decoded(node("share", sharer), node("sink", new(sink))), Types: new(udr.Registry)})
	must(engine.New(checked))
	must(engine.New(checked))
}

func TestAStandInTakesTheForwardersPlace(t *testing.T) {
	forwarder, standIn := new(sink), new(sink)
	checked, _ := plan.New(plan.Graph{Nodes: decoded(node("sink", forwarder)), Types: new(udr.Registry)})
	checked.ReplaceForwarders(func(string) any { return standIn })
	r := &rig{Pipeline: must(engine.New(checked)), t: t}
	r.run(r.job("a"))
	same(t, "delivered", []any{forwarder.got, standIn.got}, "[[] [a1]]")
}
