package filter

import (
	"errors"
	"testing"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

var callType, _ = udr.RecordType("Call", udr.Field{Name: "billsec", Type: udr.IntType})

// workflow stands in for the engine.
type workflow struct {
	agent.Config
	agent.Batch
	input, output *udr.Type
	routed        []*udr.Record
}

func (w *workflow) Input() *udr.Type                              { return w.input }
func (w *workflow) System() agent.System                          { return system{types: new(udr.Registry)} }
func (w *workflow) Batching() (agent.Batching, error)             { return nil, nil }
func (w *workflow) Functions() []agent.Function                   { return nil }
func (w *workflow) Tables() []agent.Table                         { return nil }
func (w *workflow) Shared(build func() (any, error)) (any, error) { return build() }
func (w *workflow) Attempt() agent.Attempt                        { return agent.Attempt{} }
func (w *workflow) Route(_ agent.Route, r *udr.Record)            { w.routed = append(w.routed, r) }

func (w *workflow) Output(_ string, t *udr.Type) agent.Route {
	w.output = t
	return agent.Main
}

func TestOnlyRecordsThatMeetTheConditionAreRouted(t *testing.T) {
	w, f := &workflow{input: callType}, Factory.New(&Settings{Keep: "billsec > 0"}).(*filter)
	free, billed := udr.New(callType), udr.New(callType)
	billed.Put(0, udr.IntValue(5))
	err := errors.Join(f.Configure(w), f.Consume(w, free), f.Consume(w, billed))
	if err != nil || len(w.routed) != 1 || w.routed[0] != billed {
		t.Errorf("routed %v, with error %v", w.routed, err)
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

type system struct {
	agent.System
	types *udr.Registry
}

func (s system) Types() *udr.Registry { return s.types }
