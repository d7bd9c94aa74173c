package engine_test

import (
	"testing"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

func TestTheDigestStaysAsItIsAndKnowsAmountsByTheirValue(t *testing.T) {
	charge := must(udr.RecordType("Charge", udr.Field{Name: "id", Type: udr.StringType}, udr.Field{Name: "at", Type: udr.TimeType}, udr.Field{Name: "amount", Type: udr.DecimalType}))
	r := newRig(t, decoded(node("rate", sending(charge, func(b agent.Batch, word *udr.Record) {
		rated := b.New(charge)
		rated.Put(0, udr.StringValue("a"))
		rated.Put(1, udr.TimeValue(time.Unix(7, 8)))
		rated.Put(2, must(udr.DecimalValue(udecimal.MustParse(textOf(word)))))
		b.Route(agent.Main, rated)
	}, agent.MainRoute)), node("sink", new(sink))))
	digestOf := func(amounts string) uint64 {
		job := r.job(amounts)
		job.Trail = func(trail.Page) {}
		return r.run(job).Trail.Digest
	}
	const large = " 123456789012345678901234.5"
	same(t, "digest", digestOf("1.5 0 -20"+large), "11612577577056280311")
	for amounts, alike := range map[string]bool{"-20.0 1.500 -0.00": true, "15 0 -20": false, "1.5 0 20": false, "1.5 0 0 -20": false} {
		if (digestOf(amounts+large) == digestOf("1.5 0 -20"+large)) != alike {
			t.Errorf("%s is alike: %t", amounts, !alike)
		}
	}
}
