package encode_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/weir/weir/internal/agents/encode"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

var fee = formattest.Must(udr.RecordType("Fee", udr.Field{Name: "charge", Type: formattest.Money}))

type config struct {
	agent.Config
	input, output *udr.Type
}

func (c *config) Input() *udr.Type { return c.input }

func (c *config) DeclareMetric(string, *udr.Type) agent.Metric { return 0 }

func (c *config) Output(_ string, t *udr.Type) agent.Route {
	c.output = t
	return agent.Main
}

// batch notes what is published, written and rejected.
type batch struct {
	agent.Batch
	calls []string
}

func (b *batch) Publish(_ agent.Metric, v udr.Value) { b.calls = append(b.calls, v.Text()) }
func (b *batch) Write(_ agent.Route, data []byte)    { b.calls = append(b.calls, string(data)) }
func (b *batch) Reject(code, _ string)               { b.calls = append(b.calls, code) }

type encoder interface {
	agent.Configurer
	agent.Preparer
	agent.Consumer
}

func newEncoder(f format.Format) encoder {
	return encode.Factory.New(&encode.Settings{Format: f}).(encoder)
}

func TestEachBatchHasTheHeaderWithItsFirstWrittenRecord(t *testing.T) {
	e := newEncoder(csv.Format)
	if err := e.Configure(&config{input: fee}); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		b := new(batch)
		err := e.Prepare(b)
		for _, charge := range []string{"0.00001", "1", "2"} {
			err = errors.Join(err, e.Consume(b, formattest.Record(fee, formattest.Decimal(charge))))
		}
		if want := []string{"csv", "UNENCODABLE", "charge\n1.0000\n", "2.0000\n"}; !slices.Equal(b.calls, want) || err != nil {
			t.Errorf("got %q, %v; want %q", b.calls, err, want)
		}
	}
}

func TestBytesAreDeclaredDespiteMistakes(t *testing.T) {
	for _, c := range []struct {
		format format.Format
		input  *udr.Type
		want   string
	}{
		{format.Format{Name: "scanned"}, fee, "format: the format scanned can only be read"},
		{csv.Format, udr.BytesType, "expected records; put a decode agent before this one"},
	} {
		workflow := &config{input: c.input}
		if err := newEncoder(c.format).Configure(workflow); fmt.Sprint(err) != c.want || workflow.output != udr.BytesType {
			t.Errorf("got %v, %v; want bytes, %s", workflow.output, err, c.want)
		}
	}
}
