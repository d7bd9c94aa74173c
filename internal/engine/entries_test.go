package engine_test

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// setAside returns the entries that the words leave when an agent named gate obeys them.
func setAside(t *testing.T, words string) string {
	r := newRig(t, decoded(node("gate", obey), node("sink", new(sink))))
	r.run(r.job(words))
	return r.ecs
}

func TestAReplayEntersAtTheAgentThatRejected(t *testing.T) {
	out := new(sink)
	dropAll := consume(func(b agent.Batch, _ *udr.Record) { b.Duplicate() })
	r := newRig(t, decoded(node("before", dropAll), node("gate", pass), node("sink", out)))
	result := r.run(r.replayJob(setAside(t, "a reject b reject")))
	same(t, "delivered", out.got, "[reject2 reject4]")
	same(t, "balance", terms(result.Balance.Total), "in 2 out 2")
}

func TestADeferredRecordIsResumedAndNotCountedInAgain(t *testing.T) {
	for want, gate := range map[string]consume{"resumed 1 out 1": pass, "resumed 1 deferred 1": obey} {
		r := newRig(t, decoded(node("gate", gate), node("sink", new(sink))))
		job := r.replayJob(setAside(t, "defer"))
		job.Kind = batch.KindDeferred
		same(t, "balance", terms(r.run(job).Balance.Total), want)
	}
}

func TestUndecodedBytesAreDecodedAgain(t *testing.T) {
	out := new(sink)
	r := newRig(t, decoded(node("sink", out)))
	fixed := strings.Replace(setAside(t, "a ?b ?c"), "?b", "+b", 1)
	same(t, "balance", terms(r.run(r.replayJob(fixed)).Balance.Total), "in 2 out 1 errors 1")
	same(t, "delivered", out.got, "[+b2]")
	same(t, "kept", r.kept, "[raw decode f:3 BAD]")
}

func TestAnEntryThatNoLongerFitsGoesBackToECS(t *testing.T) {
	r := newRig(t, decoded(node("retype", sending(numberType, nil, agent.MainRoute)), node("gate", pass), node("sink", new(sink))))
	same(t, "balance", terms(r.run(r.replayJob(setAside(t, "reject"))).Balance.Total), "in 1 errors 1")
	same(t, "kept", r.kept, "[record gate f:1 NO CANNOT_REPLAY]")
}

func TestAReplayFailsIfItsAgentIsGone(t *testing.T) {
	r := newRig(t, decoded(node("sink", new(sink))))
	_, err := r.Run(t.Context(), r.replayJob(setAside(t, "reject")))
	same(t, "error", err, `f:1 must go back to the agent "gate", which the workflow no longer has`)
}

func TestACancelledFollowUpCountsAllThatItResumed(t *testing.T) {
	r := newRig(t, decoded(node("gate", cancelOn("defer")), node("sink", new(sink))))
	entries := setAside(t, strings.Repeat("defer ", 599)+"defer")
	run, passedOver := r.replayJob(entries), r.replayJob(entries)
	run.Kind, passedOver.Kind = batch.KindDeferred, batch.KindDeferred
	same(t, "Run", terms(must(r.Run(t.Context(), run)).Balance.Total), "resumed 600")
	same(t, "Cancel", terms(must(r.Skip(t.Context(), passedOver, "unsafe")).Balance.Total), "resumed 600")
}
