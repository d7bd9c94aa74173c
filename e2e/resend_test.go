package e2e

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/e2e/scenario"
)

// newListenerWithoutDedupe returns one that relies on its senders' identities.
func newListenerWithoutDedupe(t *testing.T) *listener {
	l := newListener(t)
	l.must(os.WriteFile(l.path("workflow.yaml"), []byte(`name: events
vars: { listen: "" }
types:
  Event: { id: string, units: int }
agents:
  - http: { listen: "${listen}", resends: identified }
  - decode: { format: jsonl, type: Event }
  - encode: jsonl
  - write: out
`), 0o666))
	return l
}

func cloudEvent(source, id, units string) string {
	return fmt.Sprintf(`{"specversion":"1.0","source":%q,"id":%q,"units":%s}`, source, id, units)
}

func TestARepeatIsDroppedByItsIdentityAcrossARestart(t *testing.T) {
	l := newListenerWithoutDedupe(t)
	p := l.start()
	l.expect(200, `"new":2,"duplicates":1,`, cloudEvent("x", "a", "1")+cloudEvent("y", "a", "1")+cloudEvent("x", "a", "1"))
	l.expect(200, `"new":2,`, event("b")+event("b"), "Idempotency-Key", "k")
	l.expect(200, `"code":"BAD_RECORD"`, cloudEvent("x", "c", `"many"`))
	l.interrupt(p)

	p = l.start()
	l.expect(200, `"new":0,"duplicates":1,`, `{}`, "Ce-Specversion", "1.0", "Ce-Source", "x", "Ce-Id", "a", "Ce-Units", "1")
	l.expect(200, `"new":0,"duplicates":2,`, event("b")+event("b"), "Idempotency-Key", `"k"`)
	l.expect(200, `"new":1,`, cloudEvent("x", "c", "1"))
	l.interrupt(p)
	l.expectOut("a", "a", "b", "b", "c")

	// The sender has fixed it, so the operator's fix comes to nothing.
	l.edit("workflow.yaml", "units: int", "units: string")
	l.weir("ecs", "replay", "--workflow", "events")
	l.expectOut("a", "a", "b", "b", "c")
	l.weir("audit")
}

func TestWhatMayBeARepeatNeedsForce(t *testing.T) {
	l := newListenerWithoutDedupe(t)
	p := l.start()
	l.expect(200, `"new":1,`, event("a"), "Idempotency-Key", "k")
	l.expect(200, `"code":"KEY_REUSED"`, event("b"), "Idempotency-Key", "k")
	l.expect(200, `"duplicates":1,`, event("b"), "Idempotency-Key", "k")
	l.expect(200, `"code":"NO_IDENTITY"`, event("c"))
	l.interrupt(p)
	l.weir("ecs", "replay", "--workflow", "events")
	l.expectOut("a")
	l.weir("ecs", "replay", "--workflow", "events", "--force")
	l.expectOut("a", "b", "c")
	l.weir("audit")
}

func TestARepeatWaitsForTheRequestThatIsAtWork(t *testing.T) {
	l := newListenerWithoutDedupe(t)
	l.edit("workflow.yaml", "units: int", `units: int, accountcode: "string?"`)
	l.edit("workflow.yaml", "  - encode", "  - gate: {account: slow, touch: holding, await: go}\n  - encode")
	const slow = `{"id":"a","units":1,"accountcode":"slow"}`
	p := l.start()
	var first sync.WaitGroup
	first.Go(func() { l.expect(200, `"new":1`, slow, "Idempotency-Key", "k") })
	for _, err := os.Stat(l.path("holding")); err != nil && t.Context().Err() == nil; _, err = os.Stat(l.path("holding")) {
		time.Sleep(10 * time.Millisecond)
	}
	l.expect(200, `"pending":1`, slow, "Idempotency-Key", "k")
	l.must(os.WriteFile(l.path("go"), nil, 0o666))
	first.Wait()
	for start := time.Now(); l.command("weir", "audit").Run() != nil && time.Since(start) < scenario.Timeout; {
		time.Sleep(100 * time.Millisecond)
	}
	l.interrupt(p)
	if audit := l.weir("audit", "--json"); !strings.Contains(audit, `"duplicates":1`) {
		t.Errorf("the audit is %s", audit)
	}
	l.must(scenario.CheckRows(l.path("out"), []string{slow + "\n"}))
}

func TestAnEventThatMovesInItsRequestIsStillARepeat(t *testing.T) {
	l := newListenerWithoutDedupe(t)
	p := l.start()
	l.expect(200, `"new":1,`, `{"id":"bad"}`+event("a"), "Idempotency-Key", "k")
	l.expect(200, `"duplicates":1,`, event("a"), "Idempotency-Key", "k")
	l.interrupt(p)
	l.expectOut("a")
}

func TestARepeatTakesTheRouteOfADedupeThatIsNewerThanItsFirst(t *testing.T) {
	l := newListenerWithoutDedupe(t)
	p := l.start()
	l.expect(200, `"new":1,`, cloudEvent("x", "a", "1"))
	l.interrupt(p)
	l.edit("workflow.yaml", "  - encode", "  - { dedupe: { key: [id], window: 7d }, routes: { out: encode, duplicates: reply } }\n  - encode")
	l.edit("workflow.yaml", "write: out", "write: out\n  - reply")
	p = l.start()
	l.expect(200, `"new":1,"duplicates":1,"pending":0,"rejected":[],"replies":[{"index":1,`, cloudEvent("x", "b", "1")+cloudEvent("x", "a", "1"))
	l.interrupt(p)
	l.expectOut("a", "b")
}

func TestLinesThatNobodyDecodesAreWrittenOnceAndAsTheyCame(t *testing.T) {
	l := newListenerWithoutDedupe(t)
	l.edit("workflow.yaml", "  - decode: { format: jsonl, type: Event }\n  - encode: jsonl\n", "")
	p := l.start()
	l.expect(200, `"new":1,`, event("a"), "Idempotency-Key", "k")
	l.expect(200, `"new":1,"duplicates":1,`, event("a")+event("b"), "Idempotency-Key", "k")
	l.interrupt(p)
	l.expectOut("a", "b")
}

func TestARepeatThatCouldNotBeDecodedIsDroppedAtItsReplay(t *testing.T) {
	l := newListenerWithoutDedupe(t)
	p := l.start()
	for range 2 {
		l.expect(200, `"code":"BAD_RECORD"`, cloudEvent("x", "a", `"many"`))
		l.expect(200, `"code":"BAD_RECORD"`, `{"id":"b","units":"many"}`, "Idempotency-Key", "k")
	}
	l.interrupt(p)
	l.edit("workflow.yaml", "units: int", "units: string")
	l.weir("ecs", "replay", "--id", "1")
	l.weir("ecs", "replay", "--workflow", "events")
	l.must(scenario.CheckRows(l.path("out"), []string{`{"id":"a","units":"many"}` + "\n", `{"id":"b","units":"many"}` + "\n"}))
}

func TestARepeatWhoseIdentityIsLostIsHeldBack(t *testing.T) {
	t.Parallel()
	for name, dropped := range map[string]string{"decoded": "", "raw": "  - decode: { format: jsonl, type: Event }\n  - encode: jsonl\n"} {
		t.Run(name, func(t *testing.T) {
			l := newListenerWithoutDedupe(t)
			l.edit("workflow.yaml", dropped, "")
			p := l.start()
			l.expect(200, `"new":1,`, event("a"), "Idempotency-Key", "k")
			l.interrupt(p)
			db, err := sql.Open("sqlite", l.path(".weir", "ledger.db"))
			l.must(err)
			_, err = db.Exec(`UPDATE key_packs SET checksum = 0`)
			l.must(errors.Join(err, db.Close()))
			l.weir("restore", "--accept-lost-files")

			p = l.start()
			l.expect(200, `"new":0,`, event("a"), "Idempotency-Key", "k")
			l.interrupt(p)
			l.expectOut("a")
			if entries := l.entries(); len(entries) != 1 || !strings.Contains(entries[0].Message, "have been lost") {
				t.Errorf("ECS holds %+v", entries)
			}
		})
	}
}
