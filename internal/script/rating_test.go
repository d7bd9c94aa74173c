package script

import (
	"testing"

	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const ratingScript = `func consume(call Asterisk) {
	callee := e164(call.dst, "44")
	rate, found := rates.longest(callee)
	if !found {
		reject("NO_RATE", "no rate for "+callee)
		return
	}
	billed := rate.initial + roundUp(max(call.billsec-rate.initial, 0), rate.increment)
	route(RatedCall{
		id: call.uniqueid, account: call.accountcode, caller: call.src, callee: callee,
		start_utc: call.start, billed_seconds: billed, destination: rate.destination,
		charge: round(rate.rate*decimal(billed)/60, 4),
	})
}`

func chargeFor(r rig, dst string, billsec int64) string {
	r.run(newCall(dst, billsec))
	return must(r.routed[0].Get("charge")).Decimal().StringFixed(4)
}

func TestCallIsRatedOrRejected(t *testing.T) {
	expect(t, mustBuild(t, callType, ratingScript).run(newCall("02079460123", 61), newCall("+15550123", 5)),
		`out RatedCall{id: "1.1", account: "acme", caller: "201", callee: "442079460123", `+
			`start_utc: 2026-03-26T00:00:00Z, billed_seconds: 66, destination: "London", charge: 0.0132}`,
		"NO_RATE no rate for 15550123")
}

func TestSecondsAreBilledInIncrements(t *testing.T) {
	r := mustBuild(t, callType, ratingScript)
	var charges []string
	for _, seconds := range []int64{1, 31, 59, 61} {
		charges = append(charges, chargeFor(r, "004420", seconds))
	}
	expect(t, charges, "0.0060", "0.0072", "0.0120", "0.0132")
}

func TestChargeIsRoundedOnceAndTheSameOnAReplay(t *testing.T) {
	r := mustBuild(t, callType, ratingScript)
	expect(t, []string{chargeFor(r, "0161", 7), chargeFor(r, "0161", 7)}, "0.0012", "0.0012")
}

// sink is a batch that costs as little as the engine's.
type sink struct {
	agent.Batch
	records arena.Arena
	routed  int
}

func (s *sink) Attempt() agent.Attempt         { return agent.Attempt{} }
func (s *sink) Debugging() bool                { return false }
func (s *sink) Route(agent.Route, *udr.Record) { s.routed++; s.records.Reset() }

func (s *sink) New(t *udr.Type) *udr.Record { return s.records.New(t) }

func TestRatingAllocatesNothing(t *testing.T) {
	m := mustBuild(t, callType, ratingScript)
	batch := new(sink)
	call := newCall("+442079460123", 61)
	if n := testing.AllocsPerRun(10, func() { must(0, m.Consume(batch, call)) }); n != 0 || batch.routed == 0 {
		t.Errorf("%v allocations for each of %d records", n, batch.routed)
	}
}

func BenchmarkRating(b *testing.B) {
	m := mustBuild(b, callType, ratingScript)
	batch := new(sink)
	call := newCall("+442079460123", 61)
	b.ReportAllocs()
	for b.Loop() {
		must(0, m.Consume(batch, call))
	}
}

func BenchmarkFilter(b *testing.B) {
	config := &fakeConfig{input: callType}
	batch := &sink{}
	call := newCall("+442079460123", 61)
	m := must(CompileFilter("keep", `disposition == "ANSWERED" && billsec > 0`, config).Bind(config))
	b.ReportAllocs()
	for b.Loop() {
		must(0, m.Consume(batch, call))
	}
}
