// The tests of this folder take the services through the commit protocol together, in one process and
// with no real time passing.
package services_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

const callsWorkflow = `name: calls
types: { Call: { id: string, customer: string, amount: int, at: time } }
agents:
  - inbox: {}
  - decode: { format: csv, type: Call }
  - dedupe: { key: [id], window: 30d }
  - check: {}
    routes: { out: [calls, sum] }
  - billing: {}
    name: calls
  - aggregate: { key: [customer], time: at, window: day, fields: { amount: sum(amount) } }
    name: sum
    partitions: 2
  - billing: {}
    name: totals
`

// callsOf returns a source with a call for each "ID CUSTOMER AMOUNT".
func callsOf(calls ...string) string {
	text := "id,customer,amount,at\n"
	for _, call := range calls {
		text += strings.ReplaceAll(call, " ", ",") + ",1999-12-01T12:00:00Z\n"
	}
	return text
}

// These have a duplicate, a reject, a cancellation, and a record whose key only the cancelled batch has too.
var mixedSources = map[string]string{
	"a": callsOf("1 ann 1", "2 bob 2", "3 ann -4"),
	"b": callsOf("2 bob 2", "4 cy 8"),
	"c": callsOf("5 cy 16", "cancel cy 0"),
	"d": callsOf("5 cy 16"),
}

// atEachStep runs a story with no fault, and then with each kind of fault at the first and the last visit of each step.
// If some steps are named, only the middle visit of those is tried.
func atEachStep(t *testing.T, only []string, story func(t *testing.T, f fault) (visits map[string]int)) {
	var visits map[string]int
	synctest.Test(t, func(t *testing.T) { visits = story(t, fault{}) })
	for _, step := range only {
		if visits[step] == 0 {
			t.Errorf("the story does not come to %q", step)
		}
	}
	for step, count := range visits {
		chosen := slices.Compact([]int{1, count})
		if only != nil {
			chosen = []int{(count + 1) / 2}
		}
		if only != nil && !slices.Contains(only, step) {
			continue
		}
		for _, visit := range chosen {
			for _, kind := range []string{refusal, lostAnswer, crash, freeze} {
				t.Run(fmt.Sprintf("%s at %s %d", kind, step, visit), func(t *testing.T) {
					t.Parallel()
					synctest.Test(t, func(t *testing.T) { story(t, fault{step, visit, kind}) })
				})
			}
		}
	}
}

// expect checks what billing has in all, by output and key, and how the audit adds up.
func (s *site) expect(billed map[string]int64, in, duplicates int64, waitingInECS int) {
	ctx := s.t.Context()
	sums, calls := map[string]int64{}, map[string]bool{}
	for _, record := range slices.Concat(slices.Collect(maps.Values(s.published))...) {
		var output, key string
		var amount int64
		_, _ = fmt.Sscan(record, &output, &key, &amount)
		if output == "calls" && calls[key] {
			s.t.Errorf("the call %s is billed twice", key)
		}
		calls[key] = true
		sums[output+" "+key] += amount
	}
	if !maps.Equal(sums, billed) {
		s.t.Errorf("billing has %v, want %v", sums, billed)
	}
	if len(s.sources)+len(s.staged) > 0 {
		s.t.Errorf("the sources %v and the staged outputs %v are left", s.sources, s.staged)
	}
	var total batch.Balance
	outputs := 0
	for _, audit := range must(sqldb.Collect(s.kept.Audits(ctx, store.AuditFilter{}))) {
		total.Add(audit.Balance.Total)
		outputs += len(audit.Outputs)
		if audit.Missing > 0 {
			s.t.Errorf("ECS lacks entries of %+v", audit)
		}
	}
	if total.In != in || total.Duplicates != duplicates || total.Deferred != total.Resumed || outputs != len(s.published) {
		s.t.Errorf("the audit has %+v and %d of the %d outputs", total, outputs, len(s.published))
	}
	if entries := must(sqldb.Collect(s.kept.Entries(ctx, store.Filter{}))); len(entries) != waitingInECS {
		s.t.Errorf("ECS has %+v", entries)
	}
}

var mixedBilled = map[string]int64{"calls 1": 1, "calls 2": 2, "calls 4": 8, "calls 5": 16, "totals ann": 1, "totals bob": 2, "totals cy": 24}

func TestLong_EachRecordIsBilledOnceWhateverFailsAtAnyStep(t *testing.T) {
	atEachStep(t, nil, func(t *testing.T, f fault) map[string]int {
		s := newSite(t, callsWorkflow, mixedSources)
		visits := s.run(nil, f)
		s.expect(mixedBilled, 6, 1, 2)
		return visits
	})
}

func TestAReplayIsBilledOnceWhateverFails(t *testing.T) {
	billed := maps.Clone(mixedBilled)
	billed["calls 3"], billed["totals ann"] = -4, -3
	atEachStep(t, []string{"bind", "claim", "commit", "close entries", "forget"}, func(t *testing.T, f fault) map[string]int {
		s := newSite(t, callsWorkflow, mixedSources)
		s.run(nil, fault{})
		s.fixed = true
		visits := s.run(&store.Replay{Filter: store.Filter{Place: store.PlaceOf(scope, 1), Code: "NEGATIVE"}}, f)
		s.expect(billed, 7, 1, 1)
		return visits
	})
}

func TestLong_SmallSourcesShareCommitsAndEachKeepsItsOwnOutcome(t *testing.T) {
	const count = 100
	sources, billed := map[string]string{}, map[string]int64{"totals ann": count - 1}
	for i := range count {
		sources[fmt.Sprintf("%03d", i)] = callsOf(fmt.Sprint(i, " ann 1"))
		billed[fmt.Sprint("calls ", i)] = 1
	}
	sources["050"] = callsOf("50 ann 1", "cancel ann 0")
	delete(billed, "calls 50")
	atEachStep(t, []string{"lease", "stage", "commit"}, func(t *testing.T, f fault) map[string]int {
		s := newSite(t, callsWorkflow, sources)
		visits := s.run(nil, f)
		s.expect(billed, count-1, 0, 1)
		if f == (fault{}) && (visits["commit"] > count/10 || len(s.published) < count-1) {
			t.Errorf("%d commits have made %d outputs", visits["commit"], len(s.published))
		}
		return visits
	})
}
