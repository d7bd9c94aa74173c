package decode_test

import (
	"fmt"
	"testing"

	"github.com/weir/weir/internal/agents/decode"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/builtin"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

var reading = formattest.Must(udr.RecordType("Reading", udr.Field{Name: "kwh", Type: udr.DecimalType}))

// config is a workflow that declares Reading.
type config struct {
	agent.Config
	types   udr.Registry
	outputs map[string]*udr.Type
}

func (c *config) System() agent.System { return system{types: &c.types} }

func (*config) Workflow() agent.Workflow { return batchWorkflow{} }

type batchWorkflow struct{ agent.Workflow }

func (batchWorkflow) IsRealtime() bool { return false }

func (c *config) Output(route string, t *udr.Type) agent.Route {
	c.outputs[route] = t
	return agent.Main
}

func configure(t *testing.T, settings decode.Settings) (agent.Decoder, *udr.Type, error) {
	t.Helper()
	c := &config{outputs: map[string]*udr.Type{}}
	if err := c.types.Add(reading); err != nil {
		t.Fatal(err)
	}
	made := decode.Factory.New(&settings)
	err := made.(agent.Configurer).Configure(c)
	return made.(agent.Decoder), c.outputs[agent.MainRoute], err
}

func TestTheSettingsReachTheFormat(t *testing.T) {
	decoder, output, err := configure(t, decode.Settings{
		Format: csv.Format, Type: "Reading", Columns: []string{"-", "kwh"},
		ReadOptions: format.ReadOptions{Separator: ";", DecimalMark: ","},
	})
	if output != reading || err != nil {
		t.Fatalf("got %v, %v", output, err)
	}
	formattest.Expect(t, formattest.Read(decoder, "x;1,5\n"), "1: Reading{kwh: 1.5}")
}

func TestTheOutputIsDeclaredDespiteMistakes(t *testing.T) {
	for _, c := range []struct {
		settings         decode.Settings
		output, mistakes string
	}{
		{decode.Settings{Format: builtin.Asterisk}, "Asterisk", "<nil>"},
		{decode.Settings{Format: builtin.Asterisk, Type: "Asterisk"}, "Asterisk", "<nil>"},
		{decode.Settings{Format: builtin.Asterisk, Type: "Reading"}, "Asterisk", "type: the format asterisk has its own type…"},
		{
			decode.Settings{Format: builtin.Asterisk, ReadOptions: format.ReadOptions{Timezone: "London"}},
			"Asterisk", "timezone: unknown time zone…",
		},
		{decode.Settings{Format: format.Format{Name: "parquet"}, Type: "Reading"}, "Reading", "format: the format parquet can only be written"},
		{decode.Settings{Format: csv.Format, Type: "Readng"}, "Reading", `type: unknown type "Readng"; did you mean "Reading"?`},
		{decode.Settings{Format: csv.Format}, "<nil>", "type: the format csv needs a type…"},
	} {
		if _, output, err := configure(t, c.settings); fmt.Sprint(output) != c.output || !formattest.Matches(fmt.Sprint(err), c.mistakes) {
			t.Errorf("%+v: got %v, %v; want %s, %s", c.settings, output, err, c.output, c.mistakes)
		}
	}
}

type system struct {
	agent.System
	types *udr.Registry
}

func (s system) Types() *udr.Registry { return s.types }
