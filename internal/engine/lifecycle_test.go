package engine_test

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// diary lists the calls to agents, and makes one of them go wrong.
type diary struct {
	calls []string
	at    string
	fault func() error
}

// witness has every phase of a consumer.
type witness struct {
	*diary
	name string
}

func (w witness) note(phase string) error {
	w.calls = append(w.calls, w.name+"."+phase)
	if w.at == w.name+"."+phase {
		return w.fault()
	}
	return nil
}

func (w witness) PrePrepare(agent.Batch) error   { return w.note("pre") }
func (w witness) Prepare(agent.Batch) error      { return w.note("prepare") }
func (w witness) Finish(agent.Batch) error       { return w.note("finish") }
func (w witness) Cancelled(agent.Batch, string)  { _ = w.note("cancelled") }
func (w witness) Cleanup() error                 { return w.note("cleanup") }
func (w witness) PostCleanup(success bool) error { return w.note(fmt.Sprint("post:", success)) }

func (w witness) Consume(b agent.Batch, r *udr.Record) error {
	pass(b, r)
	return w.note("consume")
}

type forwardingWitness struct {
	witness
	forwarder
}

func (w forwardingWitness) Stage(agent.Batch) ([]agent.Staged, error) { return nil, w.note("stage") }

func (w forwardingWitness) Consume(b agent.Batch, _ *udr.Record) error {
	b.Delivered(1)
	return w.note("consume")
}

// witnessed leads a to b, but lists b first.
func witnessed(t *testing.T, d *diary) *rig {
	return newRig(t, []plan.Spec{
		node("collect", collector{}), node("decode", decoder{}, "a"),
		node("b", forwardingWitness{witness: witness{d, "b"}}), node("a", witness{d, "a"}, "b"),
	})
}

const (
	working    = "a.pre b.pre a.prepare b.prepare a.consume b.consume a.finish b.finish b.stage"
	committing = " a.cleanup b.cleanup a.post:true b.post:true"
	undoing    = " a.cleanup b.cleanup a.post:false b.post:false"
)

func workingUpTo(call string) string {
	before, _, _ := strings.Cut(working, call)
	return before + call
}

func TestEachBatchGoesThroughEveryPhaseUpstreamFirst(t *testing.T) {
	d := new(diary)
	r := witnessed(t, d)
	for range 2 {
		d.calls = nil
		r.run(r.job("x"))
		same(t, "calls", strings.Join(d.calls, " "), working+committing)
	}
}

func TestAFailureInAnyPhaseStillCleansUpEveryAgent(t *testing.T) {
	cases := map[string]string{"a.cleanup": working + undoing, "b.cleanup": working + undoing, "a.post:true": working + committing}
	for call := range strings.FieldsSeq(working) {
		cases[call] = workingUpTo(call) + undoing
	}
	for call, want := range cases {
		d := &diary{at: call, fault: func() error { return errors.New("disk full") }}
		r := witnessed(t, d)
		_, err := r.Run(t.Context(), r.job("x"))
		same(t, call, err, call[:1]+": disk full")
		same(t, call, strings.Join(d.calls, " "), want)
	}
}

func TestAPanicCancelsTheBatchAndLeavesThePipelineUsable(t *testing.T) {
	for call := range strings.FieldsSeq(working) {
		d := &diary{at: call, fault: func() error { panic("oops") }}
		r := witnessed(t, d)
		same(t, call, r.run(r.job("x")).Cancelled, call[:1]+": the agent panicked: oops")
		same(t, call, strings.Join(d.calls, " "), workingUpTo(call)+" a.cancelled b.cancelled"+undoing)

		*d = diary{}
		r.run(r.job("y"))
		same(t, "after "+call, strings.Join(d.calls, " "), working+committing)
	}
}

func TestAPanicInCleanupFailsTheBatch(t *testing.T) {
	d := &diary{at: "a.cleanup", fault: func() error { panic("oops") }}
	r := witnessed(t, d)
	_, err := r.Run(t.Context(), r.job("x"))
	same(t, "error", err, "a: the agent panicked: oops")
	same(t, "calls", strings.Join(d.calls, " "), working+undoing)
}

func TestTheHostCanEndAnAttempt(t *testing.T) {
	d := new(diary)
	r := witnessed(t, d)
	r.blockErr = errors.New("the lease is lost")
	_, err := r.Run(t.Context(), r.job("x"))
	same(t, "error", err, "the lease is lost")
	same(t, "calls", strings.Join(d.calls, " "), workingUpTo("b.prepare")+undoing)
}

func TestWhatIsStagedIsPublishedByItsForwarder(t *testing.T) {
	r := newRig(t, decoded(node("sink", new(sink))))
	staged := r.run(r.job("x")).Staged[0]
	same(t, "location", must(r.Publish(t.Context(), staged)).Location, "published thing")

	_, err := newRig(t, decoded(node("renamed", new(sink)))).Publish(t.Context(), staged)
	same(t, "error", err, `the forwarder "sink" has committed output to publish, but is no longer in the workflow; put it back for one run`)
}

type general func(agent.Batch, iter.Seq[*udr.Record]) error

func (g general) Execute(b agent.Batch, input iter.Seq[*udr.Record]) error { return g(b, input) }

func TestAGeneralAgentPullsAWholeBatchInOneCall(t *testing.T) {
	out := new(sink)
	r := newRig(t, decoded(node("count", general(func(b agent.Batch, input iter.Seq[*udr.Record]) error {
		b.Route(agent.Main, word(b, "head"))
		seen := 0
		for record := range input {
			seen++
			if textOf(record) == "keep" {
				pass(b, record)
			} else if textOf(record) == "no" {
				b.Reject("NO", "")
			}
		}
		b.Route(agent.Main, word(b, fmt.Sprintf("%d seen/", seen)))
		return nil
	})), node("sink", out)))
	result := r.run(r.job("no " + strings.Repeat("x ", 1000) + "keep"))
	same(t, "delivered", out.got, "[head0 keep1002 1002 seen/0]")
	same(t, "balance", terms(result.Balance.Total), "in 1002 created 2 out 3 filtered 1000 errors 1")
}

func TestAGeneralAgentMustReadItsInputToTheEnd(t *testing.T) {
	r := newRig(t, decoded(node("lazy", general(func(_ agent.Batch, input iter.Seq[*udr.Record]) error {
		for range input {
			break
		}
		return nil
	})), node("sink", new(sink))))
	_, err := r.Run(t.Context(), r.job("x y"))
	same(t, "error", err, "lazy: Execute returned before the end of its input")
}

func TestAGeneralAgentEndsWhenItsBatchIsCancelled(t *testing.T) {
	ended := false
	r := newRig(t, decoded(node("pull", general(func(b agent.Batch, input iter.Seq[*udr.Record]) error {
		for record := range input {
			pass(b, record)
		}
		ended = true
		return nil
	})), node("stop", cancelOn("x")), node("sink", new(sink))))
	if r.run(r.job("x y")).Cancelled == nil || !ended {
		t.Errorf("the agent has ended: %t", ended)
	}
}
