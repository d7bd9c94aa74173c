package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func money(s string) udr.Value { return must(udr.DecimalValue(udecimal.MustParse(s))) }

func field(name string, t *udr.Type) udr.Field { return udr.Field{Name: name, Type: t} }

func optional(name string, t *udr.Type) udr.Field {
	return udr.Field{Name: name, Type: t, Optional: true}
}

var (
	charge  = must(udr.FixedDecimalType(4))
	legType = must(udr.RecordType("Leg", field("trunk", udr.StringType), field("seconds", udr.IntType)))

	callType = must(udr.RecordType("Asterisk",
		field("accountcode", udr.StringType), field("src", udr.StringType), field("dst", udr.StringType),
		field("start", udr.TimeType), optional("answer", udr.TimeType),
		field("duration", udr.IntType), field("billsec", udr.IntType),
		field("disposition", udr.StringType), optional("uniqueid", udr.StringType),
	))
	ratedType = must(udr.RecordType("RatedCall",
		field("id", udr.StringType), field("account", udr.StringType), field("caller", udr.StringType),
		field("callee", udr.StringType), field("start_utc", udr.TimeType), field("billed_seconds", udr.IntType),
		field("destination", udr.StringType), field("charge", charge),
	))
	sessionType = must(udr.RecordType("Session",
		udr.Field{Name: "serial", Type: udr.IntType, ReadOnly: true},
		udr.Field{Name: "first", Type: legType, ReadOnly: true, Optional: true},
		optional("type", udr.StringType), optional("Rate/Min", udr.DecimalType), optional("ended", udr.TimeType),
		optional("last", legType), optional("legs", must(udr.TableType(legType))),
		optional("fees", udr.ListType(charge)), optional("tags", must(udr.MapType(udr.StringType, udr.IntType))),
	))
	rateType = must(udr.RecordType("Rate",
		field("prefix", udr.StringType), field("destination", udr.StringType), field("rate", udr.DecimalType),
		field("initial", udr.IntType), field("increment", udr.IntType), field("zones", udr.ListType(udr.IntType)),
	))
	planType = must(udr.RecordType("plans", field("account", udr.StringType), field("from", udr.TimeType)))

	start = time.Date(2026, time.March, 26, 0, 0, 0, 0, time.UTC)
)

func record(t *udr.Type, values ...udr.Value) *udr.Record {
	r := udr.New(t)
	for i, v := range values {
		r.Put(i, v)
	}
	return r
}

func sealed(r *udr.Record) *udr.Record {
	r.Seal()
	return r
}

func newCall(dst string, billsec int64) *udr.Record {
	text := udr.StringValue
	r := record(callType, text("acme"), text("201"), text(dst), udr.TimeValue(start), udr.Value{},
		udr.IntValue(billsec), udr.IntValue(billsec), text("ANSWERED"), text("1.1"))
	r.Origin = udr.Origin{Source: "Master.csv", Line: 7}
	return sealed(r)
}

func newRate(prefix, destination, perMinute string, initial, increment int64) *udr.Record {
	return sealed(record(rateType, udr.StringValue(prefix), udr.StringValue(destination), money(perMinute),
		udr.IntValue(initial), udr.IntValue(increment), udr.ListValue([]udr.Value{udr.IntValue(1)})))
}

// fakeTable is the table "rates" by prefix, or else "plans" by account and date.
type fakeTable struct {
	name string
	rows []*udr.Record
}

func (t fakeTable) Name() string      { return t.name }
func (t fakeTable) Row() *udr.Type    { return t.rows[0].Type() }
func (t fakeTable) HasPrefix() bool   { return t.name == "rates" }
func (t fakeTable) HasOrigin() bool   { return false }
func (t fakeTable) HasValidity() bool { return !t.HasPrefix() }

func (t fakeTable) Keys() []udr.Field {
	if t.HasPrefix() {
		return nil
	}
	return t.Row().Fields()[:1]
}

func (t fakeTable) LookupFrom(records agent.Allocator, keys []udr.Value, number, _ string, at time.Time) *udr.Record {
	return t.Lookup(records, keys, number, at)
}

func (t fakeTable) Lookup(records agent.Allocator, keys []udr.Value, number string, at time.Time) *udr.Record {
	for _, row := range t.rows {
		if t.HasPrefix() && strings.HasPrefix(number, row.At(0).Text()) ||
			t.HasValidity() && keys[0].Equal(row.At(0)) && !at.Before(row.At(1).Time()) {
			r := records.New(row.Type())
			for i := range row.Type().Fields() {
				r.Put(i, row.At(i))
			}
			return sealed(r)
		}
	}
	return nil
}

// fakeConfig is a small workflow, and keeps what an agent declares.
type fakeConfig struct {
	agent.Config
	input    *udr.Type
	outputs  []string
	metrics  []udr.Field
	mayHint  bool
	realtime bool
	// batch is the one at work.
	batch *fakeBatch
}

func (c *fakeConfig) Input() *udr.Type       { return c.input }
func (*fakeConfig) OnCancel() agent.OnCancel { return agent.OnCancel{} }
func (c *fakeConfig) MayHintEnd()            { c.mayHint = true }
func (c *fakeConfig) Cancel(reason string)   { c.batch.log = append(c.batch.log, "cancel "+reason) }
func (c *fakeConfig) HintEnd()               { c.batch.log = append(c.batch.log, "hint") }

func (c *fakeConfig) Batching() (agent.Batching, error) {
	if c.realtime {
		return nil, errors.New("not in realtime")
	}
	return c, nil
}

func (c *fakeConfig) Output(route string, t *udr.Type) agent.Route {
	c.outputs = append(c.outputs, route+": "+t.String())
	return agent.Route(len(c.outputs) - 1)
}

func (c *fakeConfig) System() agent.System {
	registry := new(udr.Registry)
	for _, t := range []*udr.Type{callType, ratedType, sessionType} {
		must(0, registry.Add(t))
	}
	return system{types: registry}
}

func (*fakeConfig) Functions() []agent.Function { return nil }

func (c *fakeConfig) Tables() []agent.Table {
	return []agent.Table{
		fakeTable{"rates", []*udr.Record{newRate("4420", "London", "0.0120", 30, 6), newRate("44", "UK", "0.0100", 1, 1)}},
		fakeTable{"plans", []*udr.Record{sealed(record(planType, udr.StringValue("acme"), udr.TimeValue(start)))}},
	}
}

func (c *fakeConfig) DeclareMetric(name string, t *udr.Type) agent.Metric {
	c.metrics = append(c.metrics, field("script."+name, t))
	return agent.Metric(len(c.metrics) - 1)
}

func (c *fakeConfig) FindMetric(name string) (agent.Metric, *udr.Type, error) {
	i := slices.IndexFunc(c.metrics, func(f udr.Field) bool { return f.Name == name })
	if i < 0 {
		return 0, nil, fmt.Errorf("no metric %q", name)
	}
	return agent.Metric(i), c.metrics[i].Type, nil
}

// fakeBatch logs what an agent does. Like the engine, it reuses its records.
type fakeBatch struct {
	agent.Batch
	config  *fakeConfig
	txn     int64
	quiet   bool
	log     []string
	made    []*udr.Record
	routed  []*udr.Record
	metrics map[agent.Metric]udr.Value
}

func (b *fakeBatch) New(t *udr.Type) *udr.Record {
	b.made = append(b.made, udr.New(t))
	return b.made[len(b.made)-1]
}

func (b *fakeBatch) Route(route agent.Route, r *udr.Record) {
	r.Seal()
	b.routed = append(b.routed, r)
	name, _, _ := strings.Cut(b.config.outputs[route], ":")
	b.log = append(b.log, name+" "+r.String())
}

func (b *fakeBatch) Reject(code, message string)         { b.log = append(b.log, code+" "+message) }
func (b *fakeBatch) Debug(message string)                { b.log = append(b.log, message) }
func (b *fakeBatch) LogError(err error)                  { b.log = append(b.log, "failure "+err.Error()) }
func (b *fakeBatch) Debugging() bool                     { return !b.quiet }
func (b *fakeBatch) Attempt() agent.Attempt              { return agent.Attempt{TxnID: b.txn, Number: 1} }
func (b *fakeBatch) Publish(m agent.Metric, v udr.Value) { b.metrics[m] = v }
func (b *fakeBatch) Metric(m agent.Metric) udr.Value     { return b.metrics[m] }

// rig is a script at work.
type rig struct {
	*Machine
	*fakeBatch
}

func build(input *udr.Type, text string) (rig, error) {
	config := &fakeConfig{input: input}
	m, err := Compile("/flows/rate.weir", text, config).Bind(config)
	config.batch = &fakeBatch{config: config, metrics: map[agent.Metric]udr.Value{}}
	return rig{m, config.batch}, err
}

func mustBuild(t testing.TB, input *udr.Type, text string) rig {
	t.Helper()
	r, err := build(input, text)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return r
}

// run takes the records through one batch, and returns its log.
func (r rig) run(records ...*udr.Record) []string {
	b := r.fakeBatch
	b.config.batch = b
	b.txn = b.txn + 1
	b.log = nil
	must(0, r.Prepare(b))
	for _, input := range records {
		for _, made := range b.made {
			made.Reset()
		}
		b.made, b.routed = nil, nil
		must(0, r.Consume(b, input))
	}
	must(0, r.Finish(b))
	return b.log
}

func expect(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got:\n\t%s\nwant:\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// runBody runs statements as the body of consume, on one call.
func runBody(t testing.TB, body string) []string {
	t.Helper()
	return mustBuild(t, callType, "func consume(call Asterisk) { "+body+" }").run(newCall("02079460123", 61))
}

type system struct {
	agent.System
	types *udr.Registry
}

func (s system) Types() *udr.Registry { return s.types }
