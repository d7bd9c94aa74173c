package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// terms lists the counts that are not zero.
func terms(b batch.Balance) string {
	names := strings.Fields("in created resumed out filtered duplicates errors deferred")
	var all []string
	for i, n := range []int64{b.In, b.Created, b.Resumed, b.Out, b.Filtered, b.Duplicates, b.Errors, b.Deferred} {
		if n != 0 {
			all = append(all, fmt.Sprint(names[i], " ", n))
		}
	}
	return strings.Join(all, " ")
}

// obey does what each word says.
var obey = consume(func(b agent.Batch, r *udr.Record) {
	switch textOf(r) {
	case "drop":
	case "split":
		b.Route(agent.Main, word(b, "left"))
		b.Route(agent.Main, word(b, "right"))
	case "duplicate":
		b.Duplicate()
	case "report":
		b.Duplicate()
		pass(b, r)
	case "defer":
		pass(b, r)
		b.Defer()
	case "reject":
		b.Reject("NO", "")
		b.Duplicate() // the gravest outcome wins
	default:
		pass(b, r)
	}
})

func TestEachOutcomeIsCountedOnce(t *testing.T) {
	for _, c := range []struct{ word, balance, delivered, kept string }{
		{"pass", "in 1 out 1", "[pass1]", "[]"},
		{"drop", "in 1 filtered 1", "[]", "[]"},
		{"split", "in 1 created 1 out 2", "[left1 right1]", "[]"},
		{"duplicate", "in 1 duplicates 1", "[]", "[]"},
		{"report", "in 1 created 1 out 1 duplicates 1", "[report1]", "[]"},
		{"defer", "in 1 deferred 1", "[]", "[deferred obey f:1]"},
		{"reject", "in 1 errors 1", "[]", "[record obey f:1 NO]"},
		{"?", "in 1 errors 1", "[]", "[raw decode f:1 BAD]"},
	} {
		out := new(sink)
		r := newRig(t, decoded(node("obey", obey), node("sink", out)))
		same(t, c.word, terms(r.run(r.job(c.word)).Balance.Total), c.balance)
		same(t, c.word, out.got, c.delivered)
		same(t, c.word, r.kept, c.kept)
	}
}

func TestRecordsKeepTheirOrderAndOriginAcrossBlocks(t *testing.T) {
	out := new(sink)
	r := newRig(t, decoded(node("obey", obey), node("sink", out)))
	result := r.run(r.job(strings.Repeat("a split drop ", 500) + "z"))
	var want []string
	for line := 1; line < 1500; line += 3 {
		want = append(want, fmt.Sprintf("a%d left%d right%[2]d", line, line+1))
	}
	same(t, "delivered", out.got, fmt.Sprint(append(want, "z1501")))
	same(t, "balance", terms(result.Balance.Total), "in 1501 created 500 out 1501 filtered 500")
}

func TestFanOutCreatesCopiesAndAJoinTakesThemAll(t *testing.T) {
	out := new(sink)
	r := newRig(t, decoded(
		node("fork", pass, "left", "right"), node("left", obey, "sink"), node("right", pass, "sink"), node("sink", out),
	))
	sheet := r.run(r.job("a drop")).Balance
	var lines []string
	for _, line := range sheet.Agents {
		lines = append(lines, line.Agent+": "+terms(line.Balance))
	}
	same(t, "agents", strings.Join(lines, "; "),
		"decode: in 2 out 2; fork: in 2 created 2 out 4; left: in 2 out 1 filtered 1; right: in 2 out 2; sink: in 3 out 3")
	same(t, "total", terms(sheet.Total), "in 2 created 2 out 3 filtered 1")
	same(t, "delivered", out.got, "[a1 a1 drop2]")
}

func TestAllThatOneCallWritesIsOneRecord(t *testing.T) {
	first, second := new(byteSink), new(byteSink)
	r := newRig(t, decoded(node("encode", encoder, "first", "second"), node("first", first), node("second", second)))
	same(t, "balance", terms(r.run(r.job("a b")).Balance.Total), "in 2 created 2 out 4")
	same(t, "delivered", first.got+second.got, "a;b;a;b;")
}

func TestACollectorsBytesCanBeArchivedWithOrWithoutDecoding(t *testing.T) {
	words := strings.Repeat("word ", 5000) + "?"
	for balance, others := range map[string][]plan.Spec{
		"":                          {node("collect", collector{}, "archive")},
		"in 5001 out 5000 errors 1": {node("collect", collector{}, "archive", "decode"), node("decode", decoder{}), node("sink", new(sink))},
	} {
		archive := new(byteSink)
		r := newRig(t, append(others, node("archive", archive)))
		same(t, "balance", terms(r.run(r.job(words)).Balance.Total), balance)
		if strings.ReplaceAll(archive.got, "\n", " ") != words+" " {
			t.Errorf("archived %d bytes of %d", len(archive.got), len(words)+1)
		}
	}
}

func TestARejectUndoesWhatTheCallRoutedWroteAndPublished(t *testing.T) {
	var raw agent.Route
	var total agent.Metric
	var totals []int64
	out, bytesOut := new(sink), new(byteSink)
	busy := configured{func(c agent.Config) {
		c.Output(agent.MainRoute, wordType)
		raw, total = c.Output("raw", udr.BytesType), c.DeclareMetric("total", udr.IntType)
	}, func(b agent.Batch, r *udr.Record) {
		totals = append(totals, b.Metric(total).Int())
		for range 2 {
			b.Publish(total, udr.IntValue(b.Metric(total).Int()+1))
		}
		b.Write(raw, []byte(textOf(r)))
		on("no", func(b agent.Batch) { b.Reject("NO", "") })(b, r)
	}}
	r := newRig(t, decoded(node("busy", busy, "sink", "raw:bytes"), node("sink", out), node("bytes", bytesOut)))
	same(t, "balance", terms(r.run(r.job("a no b")).Balance.Total), "in 3 created 2 out 4 errors 1")
	same(t, "routed", out.got, "[a1 b3]")
	same(t, "written", bytesOut.got, "ab")
	r.run(r.job("c"))
	same(t, "the metric before each call, into a second batch", totals, "[0 2 2 0]")
}

func TestARejectedRecordKeepsItsEarlierErrorCodes(t *testing.T) {
	mark := consume(func(b agent.Batch, r *udr.Record) {
		marked := r.Clone()
		marked.AddError("LATE", "")
		pass(b, marked)
	})
	r := newRig(t, decoded(node("mark", mark), node("obey", obey), node("sink", new(sink))))
	r.run(r.job("a reject"))
	same(t, "kept", r.kept, "[record obey f:2 LATE NO]")
}

func TestASharedRecordTakesTheOriginOfEachInput(t *testing.T) {
	row := udr.New(wordType)
	row.Put(0, udr.StringValue("row"))
	row.Seal()
	out := new(sink)
	r := newRig(t, decoded(node("look", consume(func(b agent.Batch, _ *udr.Record) { pass(b, row) })), node("sink", out)))
	r.run(r.job("a b"))
	same(t, "delivered", out.got, "[row1 row2]")
	same(t, "the row's own line", row.Origin.Line, "0")
}

func TestAForwarderThatUnderCountsFailsTheBalance(t *testing.T) {
	r := newRig(t, decoded(node("sink", &sink{loses: "b"})))
	sheet := must(r.Run(t.Context(), r.job("a b c"))).Balance
	if err := sheet.Check(); !strings.Contains(fmt.Sprint(err), "agent sink") || sheet.Total.Unaccounted() != 1 {
		t.Errorf("%s gives %v", terms(sheet.Total), err)
	}
}
