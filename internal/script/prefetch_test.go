package script

import (
	"fmt"
	"testing"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// largeTable notes what it is asked to prefetch.
type largeTable struct {
	agent.Table
	asked *[]string
}

func (largeTable) OutgrowsCache() bool { return true }

func (t largeTable) Prefetch(keys []udr.Value, numbers []string) {
	*t.asked = append(*t.asked, fmt.Sprintf("%s %v %q", t.Name(), keys[:len(numbers)*len(t.Keys())], numbers))
}

type largeConfig struct {
	*fakeConfig
	asked []string
}

func (c *largeConfig) Tables() (tables []agent.Table) {
	for _, table := range c.fakeConfig.Tables() {
		tables = append(tables, largeTable{table, &c.asked})
	}
	return tables
}

func (*largeConfig) Functions() []agent.Function {
	return []agent.Function{{Name: "ported", Params: []*udr.Type{udr.StringType}, Result: udr.StringType, Call: func(args []udr.Value) (udr.Value, error) {
		return args[0], nil
	}}}
}

func TestPrefetchersForeseeLookupsAndChangeNothing(t *testing.T) {
	const helpers = `
var calls int
func counted(s string) string { calls++; return s }
func told(s string) string { debug(s); return s }
func national(s string) string { return trimPrefix(s, "0") }
func slow(s string) string { for range 100 { s = s + "" }; return s }
`
	for _, c := range []struct {
		name, body string
		want       []string
	}{
		{"a definition", `n := e164(call.dst, "44"); _, ok := rates.longest(n); debug(ok)`, []string{`rates [] ["4420" "1555"]`}},
		{"in an if", `if _, ok := rates.longest(national(call.dst)); ok { debug(ok) }`, []string{`rates [] ["20" "+1555"]`}},
		{"keys", `_, ok := plans.lookup(call.accountcode, call.start); debug(ok)`, []string{`plans [acme acme] ["" ""]`}},
		{"past statements with effects", `calls++; debug(call.dst); _, ok := rates.longest(call.dst); debug(ok)`, []string{`rates [] ["020" "+1555"]`}},
		{
			"up to a fault that consume guards against",
			`rate, ok := rates.longest(e164(call.dst, "44")); if !ok { return }; _, ok = plans.lookup(rate.destination, call.start); debug(ok)`,
			[]string{`rates [] ["4420" "1555"]`, `plans [London] [""]`},
		},
		{"not through much work", `_, ok := rates.longest(slow(call.dst)); debug(ok)`, []string{`rates [] []`}},
		{"not through a change to a global", `n := counted(call.dst); _, ok := rates.longest(n); debug(ok)`, nil},
		{"not through a call that tells the batch", `_, ok := rates.longest(told(call.dst)); debug(ok)`, nil},
		{"not through a function of the build", `_, ok := rates.longest(ported(call.dst)); debug(ok)`, nil},
		{"not through a variable with no definition", `var n string; n = call.dst; _, ok := rates.longest(n); debug(ok)`, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			block := []*udr.Record{newCall("020", 1), newCall("+1555", 1)}
			run := func(previews bool) (log, asked []string) {
				config := &largeConfig{fakeConfig: &fakeConfig{input: callType}}
				m := must(Compile("rate.weir", helpers+"func consume(call Asterisk) { "+c.body+"; debug(calls) }", config).Bind(config))
				b := &fakeBatch{config: config.fakeConfig}
				must(0, m.Prepare(b))
				if previews {
					must(0, m.PreviewBlock(b, block))
				}
				for _, r := range block {
					must(0, m.Consume(b, r))
				}
				return b.log, config.asked
			}
			log, asked := run(true)
			plainLog, _ := run(false)
			expect(t, asked, c.want...)
			expect(t, log, plainLog...)
		})
	}
}

type Line struct{ Number string }

func (l Line) Label() string { return l.Number }

func TestAScriptThatReadsAComputedFieldHasNoPrefetchers(t *testing.T) {
	for field, want := range map[string]int{"number": 1, "label": 0} {
		config := &largeConfig{fakeConfig: &fakeConfig{input: udr.TypeFor[Line]()}}
		program := Compile("rate.weir", "func consume(l Line) { _, ok := rates.longest(l."+field+"); debug(ok) }", config)
		must(program.Bind(config))
		if len(program.prefetchers) != want {
			t.Errorf("reading %s makes %d prefetchers", field, len(program.prefetchers))
		}
	}
}
