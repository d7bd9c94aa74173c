package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// forkAndJoin returns the words in the order in which they reach an agent after a join, and their digest once it has numbered them.
func forkAndJoin(t *testing.T, words string, job func(*engine.Job)) (order []string, digest uint64) {
	suffix := func(text string) configured {
		return sending(wordType, func(b agent.Batch, r *udr.Record) { b.Route(agent.Main, word(b, textOf(r)+text)) }, agent.MainRoute)
	}
	number := sending(wordType, func(b agent.Batch, r *udr.Record) {
		order = append(order, strings.Clone(textOf(r)))
		b.Route(agent.Main, word(b, fmt.Sprint(textOf(r), len(order))))
	}, agent.MainRoute)
	r := newRig(t, decoded(node("fork", pass, "left", "right"), node("left", suffix("L"), "number"), node("right", suffix("R"), "number"),
		node("number", number), node("out", new(sink))))
	j := r.job(words)
	j.Trail = func(trail.Page) {}
	job(&j)
	result := must(r.Run(t.Context(), j))
	return order, result.Trail.Digest
}

func TestNeitherTheOrderAtAJoinNorTheDigestDependsOnTheSizeOfABlock(t *testing.T) {
	words := strings.TrimSpace(strings.Repeat("a b c ", engine.BlockRecords))
	order, digest := forkAndJoin(t, words, func(*engine.Job) {})
	same(t, "the order", order[:4], "[aL aR bL bR]")
	larger, other := forkAndJoin(t, words, func(job *engine.Job) { job.Distributed = true })
	if !slices.Equal(order, larger) || digest != other {
		t.Errorf("with larger blocks the order starts %v, and the digest is %d, not %d", larger[:4], other, digest)
	}
}

// noHistory is that of a batch in which nothing was decided.
type noHistory struct{ engine.History }

func (noHistory) Withholds(*plan.Node, *udr.Record, int) bool { return false }
func (noHistory) HasEntry(*plan.Node, *udr.Origin) bool       { return false }

func TestARerunCanJoinAsFormat1Did(t *testing.T) {
	order, _ := forkAndJoin(t, "a b c", func(job *engine.Job) {
		job.Rerun = &engine.Rerun{
			Block: engine.Block{Records: 2, ByRoute: true}, History: noHistory{},
			Arrive: func(engine.Gate, []*udr.Record, bool) error { return nil },
		}
	})
	same(t, "the order", order, "[aL bL aR bR cL cR]")
}
