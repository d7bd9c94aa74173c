package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/replay"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func same(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s:\n got %v\nwant %s", what, got, want)
	}
}

var (
	wordType   = must(udr.RecordType("Word", udr.Field{Name: "text", Type: udr.StringType}))
	numberType = must(udr.RecordType("Number", udr.Field{Name: "n", Type: udr.IntType}))
)

func textOf(r *udr.Record) string { return r.At(0).Text() }

func word(from agent.Allocator, text string) *udr.Record {
	r := from.New(wordType)
	r.Put(0, udr.StringValue(text))
	return r
}

// node is an agent that is always played by one value. A link is "TO" or "ROUTE:TO".
func node(name string, value any, links ...string) plan.Spec {
	n := plan.Spec{Name: name, Factory: new(agent.Define(name, func(struct{}) any { return value })), Settings: new(struct{})}
	for _, link := range links {
		route, to, named := strings.Cut(link, ":")
		if !named {
			route, to = agent.MainRoute, link
		}
		n.Links = append(n.Links, plan.Link{Route: route, To: to})
	}
	return n
}

// decoded puts a collector and a decoder before the nodes.
func decoded(nodes ...plan.Spec) []plan.Spec {
	return append([]plan.Spec{node("collect", collector{}), node("decode", decoder{})}, nodes...)
}

// collector is never called by the engine.
type collector struct{ agent.Collector }

// decoder makes a word of each line. A line that starts with ? is bad, ! is fatal and !! panics.
type decoder struct{ in agent.Stream }

func (decoder) Configure(c agent.Config) error {
	c.Output(agent.MainRoute, wordType)
	return nil
}

func (decoder) Decode(in agent.Stream, _ []byte) agent.RecordReader { return decoder{in} }
func (decoder) Resume() []byte                                      { return []byte("state") }

func (d decoder) Read(from agent.Allocator) (*udr.Record, error) {
	for !strings.Contains(d.in.Window(), "\n") {
		if d.in.Fill() != nil {
			return nil, io.EOF
		}
	}
	text, _, _ := strings.Cut(d.in.Window(), "\n")
	origin := udr.Origin{Line: d.in.Line(), Offset: d.in.Offset()}
	d.in.Advance(len(text) + 1)
	switch {
	case text == "!":
		return nil, errors.New("cannot go on")
	case text == "!!":
		panic("no more")
	case strings.HasPrefix(text, "?"):
		return nil, &agent.BadRecord{Code: "BAD", Line: origin.Line, Offset: origin.Offset, Bytes: strings.NewReader(text + "\n")}
	}
	r := word(from, text)
	r.Origin = origin
	return r, nil
}

// consume is the simplest agent: one method.
type consume func(agent.Batch, *udr.Record)

func (f consume) Consume(b agent.Batch, r *udr.Record) error {
	f(b, r)
	return nil
}

var pass = consume(func(b agent.Batch, r *udr.Record) { b.Route(agent.Main, r) })

// on passes each word on, and does more with one of them.
func on(text string, more func(agent.Batch)) consume {
	return func(b agent.Batch, r *udr.Record) {
		pass(b, r)
		if textOf(r) == text {
			more(b)
		}
	}
}

// batchOn is on for an agent that makes the calls of a batch workflow.
func batchOn(text string, more func(agent.Batching, agent.Batch)) configured {
	var batching agent.Batching
	return configured{func(c agent.Config) {
		c.Output(agent.MainRoute, c.Input())
		batching = must(c.Batching())
	}, on(text, func(b agent.Batch) { more(batching, b) })}
}

func cancelOn(text string) configured {
	return batchOn(text, func(batch agent.Batching, _ agent.Batch) { batch.Cancel("no") })
}

// configured is a consumer that declares its own outputs.
type configured struct {
	configure func(agent.Config)
	consume
}

func (a configured) Configure(c agent.Config) error {
	a.configure(c)
	return nil
}

// sending declares routes of one type.
func sending(t *udr.Type, work consume, routes ...string) configured {
	return configured{func(c agent.Config) {
		for _, route := range routes {
			c.Output(route, t)
		}
	}, work}
}

var encoder = sending(udr.BytesType, func(b agent.Batch, r *udr.Record) {
	b.Write(agent.Main, []byte(textOf(r)))
	b.Write(agent.Main, []byte(";"))
}, agent.MainRoute)

// keeper keeps duplicate keys.
func keeper(work consume) configured {
	return configured{func(c agent.Config) {
		c.Output(agent.MainRoute, c.Input())
		c.KeepKeys("words", time.Hour)
	}, work}
}

type forwarder struct{}

func (forwarder) Stage(agent.Batch) ([]agent.Staged, error) {
	return []agent.Staged{{Note: []byte("thing")}}, nil
}
func (forwarder) Discard(context.Context, agent.Attempt) error { return nil }

func (forwarder) Publish(_ context.Context, s agent.Staged) (agent.Delivery, error) {
	return agent.Delivery{Location: "published " + string(s.Note)}, nil
}

// sink is a forwarder of words, which it notes with their lines.
type sink struct {
	forwarder
	got []string
	// loses is a word that it does not count.
	loses string
}

func (s *sink) Consume(b agent.Batch, r *udr.Record) error {
	s.got = append(s.got, fmt.Sprint(textOf(r), r.Origin.Line))
	if textOf(r) != s.loses {
		b.Delivered(1)
	}
	return nil
}

type byteSink struct {
	forwarder
	got string
}

func (s *byteSink) ConsumeBytes(b agent.Batch, data []byte, records int) error {
	s.got += string(data)
	b.Delivered(records)
	return nil
}

// rig is a pipeline and its [engine.Host].
type rig struct {
	*engine.Pipeline
	t *testing.T

	kept []string
	// ecs is what was kept, as the source of a replay.
	ecs                  string
	debugged, eventTypes []string
	blockErr             error
}

func newRig(t *testing.T, nodes []plan.Spec) *rig {
	t.Helper()
	checked, problems := plan.New(plan.Graph{Nodes: nodes, Types: new(udr.Registry)})
	if len(problems) > 0 {
		t.Fatalf("%+v", problems)
	}
	return &rig{Pipeline: must(engine.New(checked)), t: t}
}

func (r *rig) BeginBlock() error                    { return r.blockErr }
func (r *rig) EndBlocks() error                     { return nil }
func (*rig) State(_, _ string) (agent.State, error) { return agent.State{}, nil }
func (*rig) Agree(_, offer string) (string, error)  { return offer, nil }

func (*rig) StageChunk(batch.Chunk, []byte) (int, error) { return 0, nil }

func (r *rig) Tell(e batch.Event) {
	r.debugged, r.eventTypes = append(r.debugged, e.Agent+": "+e.Message), append(r.eventTypes, e.Type)
}

func (r *rig) ClaimKeys(name string, window time.Duration, _ []agent.KeyClaim) error {
	return fmt.Errorf("%s claimed for %v", name, window)
}

func (r *rig) Keep(entry batch.Entry, content io.Reader) error {
	stored, err := io.ReadAll(content)
	entry.Size = int64(len(stored))
	r.ecs += string(must(replay.Header(entry))) + string(stored)
	summary := fmt.Sprintf("%s %s %s:%d", entry.Kind, entry.Agent, entry.Source, entry.Line)
	for _, e := range entry.Errors {
		summary += " " + e.Code
	}
	r.kept = append(r.kept, summary)
	return err
}

// job is a batch with each of the words on a line.
func (r *rig) job(words string) engine.Job {
	return engine.Job{
		Host: r, Collector: "collect", Source: agent.Source{Name: "f", Resumable: true},
		Input: stream.New(strings.NewReader(strings.ReplaceAll(words, " ", "\n") + "\n")),
	}
}

// replayJob is a batch of ECS entries.
func (r *rig) replayJob(entries string) engine.Job {
	return engine.Job{Host: r, Input: stream.New(strings.NewReader(entries))}
}

// run runs a job that must neither fail nor be out of balance.
func (r *rig) run(job engine.Job) engine.Result {
	r.t.Helper()
	result, err := r.Run(r.t.Context(), job)
	if err == nil {
		err = result.Balance.Check()
	}
	if err != nil {
		r.t.Fatal(err)
	}
	return result
}
