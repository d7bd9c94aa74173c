//go:build cluster

package connectors

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// pricedPost is a workflow that posts one record, of which the charge is the rate.
type pricedPost struct {
	*site
	receiver receiver
}

func newPricedPost(t *testing.T, fields string) pricedPost {
	t.Parallel()
	s := newSite(t)
	p := pricedPost{s, newReceiver(s)}
	s.types = "Priced: {n: int, charge: int}"
	s.setUp(fmt.Sprintf("{url: %q}", p.receiver.URL), "disk: in", "decode: {format: jsonl, type: Row}", "script: price.weir",
		"post: {connection: it, body: object, id: id, fields: "+fields+"}")
	workflow, err := os.ReadFile(filepath.Join(s.dir, "workflow.yaml"))
	s.must(err)
	s.write("workflow.yaml", "amounts: [charge]\ntrace: id\n"+string(workflow))
	s.write("in/a", asLines([]row{{ID: "call", N: 1}}))
	p.setRate(5)
	return p
}

func (p pricedPost) setRate(rate int) {
	p.write("price.weir", fmt.Sprintf("func consume(r Row) {\n route(Priced{n: 1, charge: %d})\n}", rate))
}

// give runs a command, whose requests get some answers, and returns what it prints.
func (p pricedPost) give(exit int, answers []int, args ...string) string {
	p.Helper()
	running := p.start("", args...)
	for _, status := range answers {
		p.receiver.answer(status)
	}
	return p.exits(exit, running)
}

func (p pricedPost) expectSums(want string) {
	p.Helper()
	p.says(p.weir("find", "--sum", "charge,n", "--json"), want)
}

const (
	taken   = http.StatusOK
	refused = http.StatusBadRequest
)

func TestAReversalIsNotPostedAsFurtherUse(t *testing.T) {
	p := newPricedPost(t, "{value: n, cost: charge}")
	p.give(0, []int{taken}, "run", ".")
	p.setRate(6)
	p.says(p.give(1, nil, "rerate", "."), "post would deliver its n as it was")
}

func TestNoCorrectionBuildsOnOneThatWasNotDelivered(t *testing.T) {
	p := newPricedPost(t, "{cost: charge}")
	p.give(0, []int{taken}, "run", ".")
	p.setRate(6)
	p.give(0, []int{refused, taken}, "rerate", ".")
	p.expectSums(`{"charge":11,"n":2,"records":2}`)
	p.give(0, []int{refused}, "ecs", "replay", "--code", "REFUSED")
	p.expectSums(`{"charge":11,"n":2,"records":2}`)
	p.setRate(7)
	p.says(p.give(1, nil, "rerate", "."), "replay entry 2 first")
	p.give(0, []int{taken}, "ecs", "replay", "--code", "REFUSED")
	p.expectSums(`{"charge":6,"n":1,"records":1}`)
	if trace := p.weir("trace", "call", "--json"); strings.Count(trace, `"charge":-5`) != 3 {
		t.Errorf("expected the reversal's fields at its batch and at both replays: %s", trace)
	}

	p.give(0, []int{taken, refused}, "rerate", ".")
	p.weir("ecs", "discard", "--code", "REFUSED", "--reason", "a typo")
	p.setRate(8)
	p.says(p.give(1, nil, "rerate", "."), "entry 3 was discarded or edited")
}

func TestABatchThatIsHalfSentIsNotPassedOverByARerate(t *testing.T) {
	p := newPricedPost(t, "{cost: charge}")
	p.give(1, []int{http.StatusUnauthorized}, "run", ".")
	p.setRate(6)
	p.says(p.give(1, nil, "rerate", "."), "has committed but is not published yet")
	p.give(0, []int{taken}, "run", ".")
	p.give(0, []int{taken, taken}, "rerate", ".")
	p.expectSums(`{"charge":6,"n":1,"records":1}`)
}

func TestADoubtLastsUntilTheRecordIsFoundAtItsReceiver(t *testing.T) {
	p := newPricedPost(t, "{cost: charge}")
	p.give(0, []int{http.StatusGatewayTimeout, refused}, "run", ".")
	p.give(0, []int{refused}, "ecs", "replay", "--code", "REFUSED", "--force")
	p.says(p.weir("ecs", "replay", "--code", "REFUSED", "--json"), `"out":0,`, `"errors":1`)
	p.says(p.weir("ecs", "replay", "--code", "MAYBE_SENT", "--received", "--json"), `"out":1,`, `"errors":0`)
	p.expectSums(`{"charge":5,"n":1,"records":1}`)
	p.weir("audit", "--verify")
	p.weir("rerate", ".")
	p.setRate(6)
	p.says(p.give(1, nil, "rerate", "."), "cannot be corrected for that")
}

func TestAReplayedCorrectionStillSaysWhatItIs(t *testing.T) {
	p := newPricedPost(t, "{cost: charge}")
	workflow, err := os.ReadFile(filepath.Join(p.dir, "workflow.yaml"))
	p.must(err)
	p.write("workflow.yaml", strings.Replace(string(workflow), "body: object, id: id, fields: {cost: charge}", "records: 1", 1))
	p.give(0, []int{taken}, "run", ".")
	p.setRate(6)
	running := p.start("", "rerate", ".")
	refusals := []request{p.receiver.answer(refused), p.receiver.answer(refused)}
	p.exits(0, running)
	p.says(refusals[0].body, `"correction":"reversal"`, `"corrects":"`)
	p.write("in/b", asLines([]row{{ID: "other", N: 1}}))
	running = p.start("", "run", ".")
	refusals = append(refusals, p.receiver.answer(refused))
	p.exits(0, running)

	for _, status := range []int{refused, taken} {
		running = p.start("", "ecs", "replay", "--code", "REFUSED")
		for _, first := range refusals {
			if again := p.receiver.answer(status); again.body != first.body {
				t.Errorf("the first request was %s, but its replay is %s", first.body, again.body)
			}
		}
		p.exits(0, running)
	}
	p.expectSums(`{"charge":12,"n":2,"records":2}`)
}

func TestWhatAReceiverMayHaveIsDiscardedOnlyByForce(t *testing.T) {
	p := newPricedPost(t, "{cost: charge}")
	p.give(0, []int{http.StatusGatewayTimeout, refused}, "run", ".")
	discard := []string{"ecs", "discard", "--agent", "post", "--reason", "a test call"}
	p.says(p.give(1, nil, discard...), "may have entry 1", "--received", "--force")
	p.weir("ecs", "replay", "--code", "REFUSED")
	p.says(p.give(1, nil, discard...), "may have entry 2")
	p.says(p.weir(append(discard, "--force")...), "Discarded 1 entry")
}
