package filter

import (
	"errors"
	"fmt"
	"testing"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/agenttest"
	"github.com/weir/weir/pkg/udr"
)

var callType, _ = udr.RecordType("Call", udr.Field{Name: "billsec", Type: udr.IntType})

func TestOnlyRecordsThatMeetTheConditionAreRouted(t *testing.T) {
	free, billed := udr.New(callType), udr.New(callType)
	billed.Put(0, udr.IntValue(5))
	result, err := agenttest.Run(t.Context(), agenttest.Case{Factory: Factory, Settings: "keep: billsec > 0", Records: []*udr.Record{free, billed}})
	routed := fmt.Sprint(result.Records[agent.MainRoute])
	if err != nil || routed != "[Call{billsec: 5}]" || result.Filtered != 1 {
		t.Errorf("routed %s and filtered %d, with the error %v", routed, result.Filtered, err)
	}
}

func TestMistakeIsPlacedInTheSettingAndTheOutputIsStillDeclared(t *testing.T) {
	w := &workflow{input: callType}
	got, _ := errors.AsType[*agent.Mistake]((&filter{keep: "true &&\n  bilsec > 0"}).Configure(w))
	want := agent.Mistake{Setting: "keep", Line: 2, Column: 3, Message: `Call has no field "bilsec"; did you mean "billsec"?`}
	if got == nil || *got != want || w.output != callType {
		t.Errorf("got %+v and the output %v", got, w.output)
	}
}

func TestRawBytesAreAMistake(t *testing.T) {
	if _, ok := errors.AsType[*agent.Mistake]((&filter{keep: "true"}).Configure(&workflow{input: udr.BytesType})); !ok {
		t.Error("raw bytes were accepted")
	}
}

// workflow stands in for the engine, to show the line of a mistake and the output that is declared despite it.
type workflow struct {
	agent.Config
	input, output *udr.Type
}

func (w *workflow) Input() *udr.Type                              { return w.input }
func (w *workflow) System() agent.System                          { return system{types: new(udr.Registry)} }
func (w *workflow) Batching() (agent.Batching, error)             { return nil, nil }
func (w *workflow) Functions() []agent.Function                   { return nil }
func (w *workflow) Tables() []agent.Table                         { return nil }
func (w *workflow) Shared(build func() (any, error)) (any, error) { return build() }

func (w *workflow) Output(_ string, t *udr.Type) agent.Route {
	w.output = t
	return agent.Main
}

type system struct {
	agent.System
	types *udr.Registry
}

func (s system) Types() *udr.Registry { return s.types }
