package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// marker publishes the line of each word "mark", and markReader tells of that at each word "read".
func marker() configured {
	var mark agent.Metric
	return configured{func(c agent.Config) {
		c.Output(agent.MainRoute, c.Input())
		mark = c.DeclareMetric("line", udr.IntType)
	}, func(b agent.Batch, r *udr.Record) {
		pass(b, r)
		if textOf(r) == "mark" {
			b.Publish(mark, udr.IntValue(r.Origin.Line))
			b.Message("", "marked")
		}
	}}
}

func markReader(metric string) configured {
	var mark agent.Metric
	return configured{func(c agent.Config) {
		c.Output(agent.MainRoute, c.Input())
		mark, _, _ = c.FindMetric(metric)
	}, on("read", func(b agent.Batch) { b.Message("", b.Metric(mark).String()) })}
}

// outcomeOf tells all that comes of two batches. The order at a join, and that of the entries
// and the events, would show a block that ended elsewhere or overtook another.
func outcomeOf(t *testing.T, words, metric string, coreIdle func() bool) string {
	out := new(sink)
	r := newRig(t, decoded(
		node("marker", marker()), node("early", on("early", func(agent.Batch) { panic("early") })), node("fork", cancelOn("cancel"), "left", "right"),
		node("left", obey, "out"), node("right", markReader(metric), "out"), node("out", out)))
	var all strings.Builder
	for _, input := range []string{words, strings.Repeat("next ", 1000) + "last"} {
		var notes []string
		job, pages := r.job(input), 0
		job.CoreIdle, job.Kind = coreIdle, batch.KindRequests
		job.Trail = func(page trail.Page) {
			pages++
			if page.Number != pages-1 {
				t.Errorf("page %d has the number %d", pages-1, page.Number)
			}
			for note, err := range trail.Notes(page.Notes) {
				notes = append(notes, fmt.Sprint(note, err))
			}
		}
		result := r.run(job)
		fmt.Fprintln(&all, result.Balance, result.Cancelled, result.Remarks, job.Input.Position(nil), out.got, r.kept, r.debugged)
		slices.Sort(notes)
		if result.Trail != nil {
			fmt.Fprintln(&all, result.Trail.Digest, result.Trail.Pages == pages, notes)
		}
	}
	return all.String()
}

func TestASecondCoreChangesNothing(t *testing.T) {
	random, asked := rand.New(rand.NewPCG(1, 2)), new(atomic.Int64)
	for round := range 120 {
		words := make([]string, 1+random.IntN(2500))
		for i := range words {
			words[i] = []string{"?", "reject", "mark", "read", "pass"}[min(random.IntN(50<<(round%4)), 4)]
		}
		near := random.IntN(len(words)) // so that two blocks fail at once
		for range round % 3 {
			words[min(near+random.IntN(200), len(words)-1)] = []string{"cancel", "early", "!", "!!", strings.Repeat("long", 1<<18)}[random.IntN(5)]
		}
		text := strings.Join(words, " ")
		metric := []string{"marker.line", "marker.in"}[round%10/9]
		idleFor := 2 + random.Int64N(30)
		if outcomeOf(t, text, metric, nil) != outcomeOf(t, text, metric, func() bool { return asked.Add(1)%idleFor > 0 }) {
			t.Fatalf("the outcomes differ in round %d", round)
		}
	}
	if asked.Load() < 400 {
		t.Errorf("an idle core was asked for only %d times", asked.Load())
	}
}

func TestOfTwoBlocksThatFailAtOnceTheEarlierCounts(t *testing.T) {
	for _, before := range []int{10, 11} { // each lane has the earlier block once
		reached := make(chan struct{})
		first := on("later", func(agent.Batch) { close(reached); panic("later") })
		second := on("earlier", func(agent.Batch) {
			select {
			case <-reached:
				panic("earlier")
			case <-time.After(time.Minute):
				t.Error("the next block did not begin")
			}
		})
		r := newRig(t, decoded(node("first", first), node("second", second), node("out", new(sink))))
		job := r.job(strings.Repeat("pass ", before*engine.BlockRecords-1) + "earlier later")
		job.CoreIdle = func() bool { return true }
		same(t, "the cause", r.run(job).Cancelled, "second: the agent panicked: earlier")
	}
}
