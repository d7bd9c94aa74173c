package engine_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

func TestACancelledBatchStagesNothingAndReachesTheEndOfItsSource(t *testing.T) {
	for want, fault := range map[string]func(agent.Batching, agent.Batch){
		"stop: no (at line 2)": func(batch agent.Batching, b agent.Batch) { batch.Cancel("no"); b.Reject("NO", "") },
		`stop: the agent panicked: route "out" was not declared to carry Number`:    func(_ agent.Batching, b agent.Batch) { pass(b, b.New(numberType)) },
		`stop: the agent panicked: route "out" was not declared to carry raw bytes`: func(_ agent.Batching, b agent.Batch) { b.Write(agent.Main, nil) },
		"stop: the agent panicked: HintEnd was called without MayHintEnd":           func(batch agent.Batching, _ agent.Batch) { batch.HintEnd() },
	} {
		r := newRig(t, decoded(node("stop", batchOn("x", fault)), node("sink", new(sink))))
		job := r.job("a x " + strings.Repeat("b ", 5000) + "?")
		result := r.run(job)
		same(t, "cancellation", result.Cancelled, want)
		if len(result.Staged) > 0 || terms(result.Balance.Total) != "" || len(r.kept) > 0 || !job.Input.Exhausted() {
			t.Errorf("%s: %+v, with %v kept, at line %d", want, result, r.kept, job.Input.Line())
		}
	}
}

func TestAGrowingSourceEndsAtItsLastWholeRecord(t *testing.T) {
	for _, first := range []string{"a", "x"} {
		r := newRig(t, decoded(node("stop", cancelOn("x")), node("sink", new(sink))))
		job := r.job("")
		job.Input, _, _ = stream.Resume(strings.NewReader(first+strings.Repeat("\nhalf", 1000)), agent.Position{}, true)
		cancelled := r.run(job).Cancelled != nil
		if cancelled != (first == "x") || job.Input.Window() != "half" {
			t.Errorf("cancelled: %t; left: %q", cancelled, job.Input.Window())
		}
	}
}

func TestASourceThatCannotBeReadToItsEndIsCancelled(t *testing.T) {
	for want, source := range map[string]io.Reader{
		"decode: cannot go on":                                  strings.NewReader("a\n!\nb\n"),
		"decode: the decoder stopped at line 2, before the end": strings.NewReader("a\nb"),
		"decode: cannot read on after line 2: cut":              io.MultiReader(strings.NewReader("a\n"), iotest.ErrReader(errors.New("cut"))),
	} {
		r := newRig(t, decoded(node("sink", new(sink))))
		job := r.job("")
		job.Input = stream.New(source)
		same(t, "cancellation", r.run(job).Cancelled, want)
	}
}

func TestASourceWithNoLinesIsCutAfterARecord(t *testing.T) {
	r := newRig(t, decoded(node("sink", new(sink))))
	job := r.job("")
	job.Source.Compression = "gzip/avro"
	job.Input = stream.New(io.MultiReader(strings.NewReader("a\nb\n"), iotest.ErrReader(errors.New("cut"))))
	same(t, "cancellation", r.run(job).Cancelled, "decode: cannot read on after record 2: cut")
}

func hinter() configured {
	hinting := batchOn("end", func(batch agent.Batching, _ agent.Batch) { batch.HintEnd() })
	return configured{func(c agent.Config) {
		hinting.configure(c)
		must(c.Batching()).MayHintEnd()
	}, hinting.consume}
}

func TestAHintEndsTheBatchAfterThePresentRecord(t *testing.T) {
	out := new(sink)
	r := newRig(t, decoded(node("hint", hinter()), node("sink", out)))
	job := r.job("a end b")
	first := r.run(job)
	same(t, "first batch", []any{first.Hinted, out.got, job.Input.Offset(), string(first.Resume)}, "[true [a1 end2] 6 state]")
	second := r.run(job)
	same(t, "second batch", []any{second.Hinted, out.got, terms(second.Balance.Total)}, "[false [a1 end2 b3] in 1 out 1]")
}

func TestAHintAbortsIfTheCollectorCannotResume(t *testing.T) {
	r := newRig(t, decoded(node("hint", hinter()), node("sink", new(sink))))
	job := r.job("a end b")
	job.Source.Resumable = false
	_, err := r.Run(t.Context(), job)
	same(t, "error", err, "hintEndBatch is unsupported by the collector collect, which cannot go on from the middle of a source")
}

func TestKeysAreClaimedUnderTheAgentsNameAndWindow(t *testing.T) {
	var answers []error
	claim := on("a", func(b agent.Batch) { answers = append(answers, b.ClaimKeys(nil)) })
	r := newRig(t, decoded(node("dedupe", keeper(claim)), node("other", claim), node("sink", new(sink))))
	r.run(r.job("a"))
	same(t, "answers", answers, "[dedupe claimed for 1h0m0s ClaimKeys was called without Config.KeepKeys]")
}

func TestAnAgentReadsMetricsFromUpstreamAndDebugsOnRequest(t *testing.T) {
	var source, filtered agent.Metric
	var downstream error
	reader := configured{func(c agent.Config) {
		c.Output(agent.MainRoute, wordType)
		source, _, _ = c.FindMetric("source.name")
		filtered, _, _ = c.FindMetric("obey.filtered")
		_, _, downstream = c.FindMetric("sink.in")
	}, func(b agent.Batch, _ *udr.Record) { b.Debug(b.Metric(source).String() + b.Metric(filtered).String()) }}
	r := newRig(t, decoded(node("obey", obey), node("read", reader), node("sink", new(sink))))
	for _, debug := range []bool{false, true} {
		job := r.job("drop drop a")
		job.Debug = debug
		r.run(job)
	}
	same(t, "events", r.debugged, "[read: f2]")
	if downstream == nil {
		t.Error("a metric from downstream was found")
	}
}

func TestAnAgentTellsOfItsBatchAndGoesOnAfterAnError(t *testing.T) {
	r := newRig(t, decoded(node("tell", on("a", func(b agent.Batch) {
		b.Message("", fmt.Sprint("batch ", b.Attempt().TxnID))
		b.Message("fraud", fmt.Sprint("debugging: ", b.Debugging()))
		b.LogError(errors.New("odd"))
	})), node("sink", new(sink))))
	job := r.job("a b")
	job.Attempt.TxnID = 42
	same(t, "delivered", r.run(job).Balance.Total.Out, "2")
	same(t, "events", r.debugged, "[tell: batch 42 tell: debugging: false tell: odd]")
	same(t, "their types", r.eventTypes, "[message fraud failure]")
}
