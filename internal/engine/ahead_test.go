package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestDecodingAheadChangesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// The order at a join, and that of the entries, would show a block that ended elsewhere.
	outcome := func(words string, coreIdle func() bool) string {
		out := new(sink)
		r := newRig(t, decoded(node("fork", cancelOn("cancel"), "left", "right"), node("left", obey, "out"), node("right", pass, "out"), node("out", out)))
		var all strings.Builder
		for _, batch := range []string{words, "next"} {
			job := r.job(batch)
			job.CoreIdle = coreIdle
			result := r.run(job)
			fmt.Fprintln(&all, result.Balance, result.Cancelled, job.Input.Position(nil), out.got, r.kept)
		}
		return all.String()
	}
	asked := 0
	for round := range 200 {
		words := make([]string, 1+random.IntN(1500))
		for i := range words {
			words[i] = []string{"?", "reject", "pass"}[min(random.IntN(100), 2)]
		}
		for range round % 3 {
			words[random.IntN(len(words))] = []string{"cancel", "!", "!!", strings.Repeat("long", 1<<18)}[random.IntN(4)]
		}
		text := strings.Join(words, " ")
		if outcome(text, nil) != outcome(text, func() bool { asked++; return random.IntN(4) > 0 }) {
			t.Fatalf("the outcomes differ in round %d", round)
		}
	}
	if asked < 200 {
		t.Errorf("an idle core was asked for only %d times", asked)
	}
}
