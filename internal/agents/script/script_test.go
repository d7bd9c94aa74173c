package script

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

var callType, _ = udr.RecordType("Call", udr.Field{Name: "billsec", Type: udr.IntType})

// workflow stands in for the engine.
type workflow struct {
	agent.Config
	agent.Batch
	input  *udr.Type
	shared any
	debug  string
}

func (w *workflow) Input() *udr.Type                  { return w.input }
func (w *workflow) System() agent.System              { return system{types: new(udr.Registry)} }
func (w *workflow) Batching() (agent.Batching, error) { return nil, nil }
func (w *workflow) Functions() []agent.Function       { return nil }
func (w *workflow) Tables() []agent.Table             { return nil }
func (w *workflow) Attempt() agent.Attempt            { return agent.Attempt{} }
func (w *workflow) Debugging() bool                   { return true }
func (w *workflow) Debug(message string)              { w.debug += message + ";" }

func (w *workflow) Shared(build func() (any, error)) (_ any, err error) {
	if w.shared == nil {
		w.shared, err = build()
	}
	return w.shared, err
}

type phases interface {
	agent.Configurer
	agent.Preparer
	agent.Consumer
	agent.Finisher
	agent.CancelWatcher
}

func newAgent(file string) phases { return Factory.New(&Settings{File: agent.Path(file)}).(phases) }

func TestValuesShareTheProgramButNotItsGlobals(t *testing.T) {
	file := filepath.Join(t.TempDir(), "count.weir")
	w := &workflow{input: callType}
	a := newAgent(file)
	b := newAgent(file)
	call := udr.New(callType)
	err := errors.Join(
		os.WriteFile(file, []byte("var n int\nfunc consume(Call) { n++ }\nfunc endBatch() { debug(n) }"), 0o600),
		a.Configure(w), os.Remove(file), b.Configure(w),
		a.Prepare(w), b.Prepare(w), a.Consume(w, call), b.Consume(w, call), a.Consume(w, call), a.Finish(w), b.Finish(w),
	)
	if err != nil || w.debug != "2;1;" {
		t.Errorf("counted %q, with error %v", w.debug, err)
	}
}

func TestMissingFileIsAMistakeInTheSetting(t *testing.T) {
	err := newAgent(filepath.Join(t.TempDir(), "none.weir")).Configure(&workflow{input: callType})
	if mistake, ok := errors.AsType[*agent.Mistake](err); !ok || mistake.Setting != "file" {
		t.Errorf("got %v", err)
	}
}

func TestRawBytesAreAMistake(t *testing.T) {
	err := newAgent("rate.weir").Configure(&workflow{input: udr.BytesType})
	if mistake, ok := errors.AsType[*agent.Mistake](err); !ok || mistake.Setting != "" {
		t.Errorf("got %v", err)
	}
}

type system struct {
	agent.System
	types *udr.Registry
}

func (s system) Types() *udr.Registry { return s.types }
