package workflow_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/agents/decode"
	"github.com/weir/weir/internal/agents/dedupe"
	"github.com/weir/weir/internal/agents/disk"
	"github.com/weir/weir/internal/agents/encode"
	"github.com/weir/weir/internal/agents/filter"
	"github.com/weir/weir/internal/agents/script"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// It has a fan-out, a join, a route that leads nowhere, control totals and two outputs.
const columnsWorkflow = `
name: columns
trace: id
amounts: [charge, seconds]
types:
  Call: { id: string?, callee: string, start: time, seconds: int, fee: decimal? }
  Leg: { callee: string, zone: string? }
  Rated: { id: string?, leg: Leg?, start: time, seconds: int, charge: decimal(4) }
tables:
  rates: { file: rates.csv, prefix: prefix, columns: { prefix: string, zone: string?, rate: decimal } }
agents:
  - disk: in
  - { decode: { format: csv, type: Call, timezone: Europe/London }, routes: [filter, long] }
  - { filter: 600 / seconds >= 0 && callee != "0", totals: [seconds], routes: dedupe }
  - { name: long, filter: seconds > 9000, routes: dedupe }
  - { dedupe: { key: [id, start], time: start, window: 1d }, totals: [fee] }
  - { script: rate.weir, routes: { out: encode, free: encode-free } }
  - { encode: csv, totals: [charge] }
  - keep: {}
  - { name: encode-free, encode: csv }
  - { name: free, keep: {} }
`

const columnsScript = `
func consume(call Call) {
	rate, found := rates.longest(call.callee)
	switch {
	case !found:
		reject("NO_RATE", call.callee)
	case call.seconds == 7:
		return
	case rate.rate == 0:
		call.seconds = 0
		routeTo("free", call)
		return
	}
	rated := Rated{id: call.id, start: call.start, seconds: call.seconds, charge: round(rate.rate*decimal(call.seconds)/60, 4) + call.fee}
	if has(rate.zone) {
		rated.leg = Leg{callee: call.callee, zone: rate.zone}
	}
	route(rated)
	if call.seconds == 8 {
		route(rated)
	}
}`

// witness is the host of a batch and its forwarders, and notes all that they are given.
type witness struct {
	engine.Nowhere
	agent.Forwarder
	// seen holds, under a name for each sort of thing, what came of it in order.
	seen map[string][]string
}

func (w *witness) note(sort string, what ...any) {
	w.seen[sort] = append(w.seen[sort], fmt.Sprint(what...))
}

func (w *witness) Keep(entry batch.Entry, content io.Reader) error {
	stored, err := io.ReadAll(content)
	w.note("entries of "+entry.Agent, entry, stored)
	return err
}

func (w *witness) ClaimKeys(name string, window time.Duration, claims []agent.KeyClaim) error {
	err := w.Nowhere.ClaimKeys(name, window, claims)
	for i, claim := range claims {
		claim.Record = nil
		w.note("claims", claim)
		if claim.Key[0] < 16 {
			claims[i].Verdict = agent.KeyBusy + agent.Verdict(claim.Key[1]%2)
		}
	}
	return err
}

type keeper struct {
	agent.Forwarder
	witness *witness
	name    string
	output  []byte
}

func (k *keeper) Configure(c agent.Config) error { k.name = c.Name(); return nil }

func (k *keeper) ConsumeBytes(b agent.Batch, data []byte, records int) error {
	k.output = append(k.output, data...)
	b.Delivered(records)
	return nil
}

func (k *keeper) Stage(agent.Batch) ([]agent.Staged, error) {
	k.witness.note(k.name, string(k.output))
	k.output = nil
	return nil, nil
}

func (w *witness) run(t *rapid.T, pipeline *engine.Pipeline, source string) map[string][]string {
	w.seen = map[string][]string{}
	w.Nowhere = engine.Nowhere{Context: context.Background(), Seen: map[string]bool{}}
	result, err := pipeline.Run(context.Background(), engine.Job{
		Host: w, Collector: "disk", Source: agent.Source{Name: "calls.csv", Resumable: true}, Input: stream.New(strings.NewReader(source)),
		Usage: func(page usage.Page) { w.note("usage of "+page.Shape.Output, page.Summary, page.Data) },
		Trail: func(page trail.Page) {
			for note, err := range trail.Notes(page.Notes) {
				w.note("trail", note, err)
			}
		},
	})
	if err != nil || result.Cancelled != nil || result.Balance.Check() != nil {
		t.Fatal(err, result.Cancelled, result.Balance.Check())
	}
	result.Busy = nil
	encoded, err := json.Marshal(result)
	w.note("result", string(encoded), err)
	slices.Sort(w.seen["trail"])
	return w.seen
}

func drawCalls(t *rapid.T) string {
	oddness := rapid.SampledFrom([]int{3, 30, 1000}).Draw(t, "rows to an odd cell")
	mostly := func(usual string, odd ...string) string {
		if rapid.IntRange(0, oddness).Draw(t, "odd") != oddness/2 {
			return usual
		}
		return rapid.SampledFrom(odd).Draw(t, "cell")
	}
	source := "id,callee,start,seconds,fee\n"
	for i := range rapid.SampledFrom([]int{5, 40, 300}).Draw(t, "rows") {
		source += strings.Join([]string{
			mostly(fmt.Sprint(i%250), "", "1", "=1", `"a,b"`),
			mostly([]string{"4420794601", "3315550199", "8005550100"}[i%3], "0", "9995550100", ` "4420794601"`),
			mostly(fmt.Sprintf("2026-10-0%d 23:59:58", 1+i%250/100), "2026-10-25 01:30:00", "1969-12-31T23:59:59.5Z", "never"),
			mostly(fmt.Sprint(10+i), "0", "7", "8", "-1", "9001", "9000000000000000000"),
			mostly("", "0.5", "-1.25", "0.00001", "99999999999999999999.5"),
		}, ",") + "\n"
	}
	return source
}

func TestABatchInColumnsComesToTheSameAsOneInRecords(t *testing.T) {
	w, f := new(witness), newFolder(t)
	f.write(workflow.FileName, columnsWorkflow)
	f.write("rate.weir", columnsScript)
	loaded, err := workflow.Load(f.dir, nil, workflow.Catalog{Formats: formats, Agents: []agent.Factory{
		disk.Factory, decode.Factory, filter.Factory, dedupe.Factory, script.Factory, encode.Factory,
		agent.Define("keep", func(struct{}) *keeper { return &keeper{witness: w} }),
	}})
	if err == nil {
		err = loaded.Tables[0].Load([]byte("prefix,zone,rate\n44,UK,0.012\n33,,0.5\n800,Free,0\n"))
	}
	if err != nil {
		t.Fatal(err)
	}
	inColumns, err := engine.New(loaded.Plan)
	if err != nil {
		t.Fatal(err)
	}
	inRecords, err := engine.NewTapped(loaded.Plan, func(string, *udr.Record) {})
	if err != nil {
		t.Fatal(err)
	}

	rapid.Check(t, func(t *rapid.T) {
		source := drawCalls(t)
		got, want := w.run(t, inColumns, source), w.run(t, inRecords, source)
		for sort := range want {
			if !slices.Equal(got[sort], want[sort]) {
				t.Fatalf("%s:\n got %q\nwant %q", sort, got[sort], want[sort])
			}
		}
		if len(got) != len(want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
