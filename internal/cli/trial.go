package cli

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

// How much a try shows of each forwarder, and of ECS.
const (
	sampleLines = 10
	sampleBytes = 16 << 10
)

// trial stands in for the forwarders of a run with --try, and keeps the start of what
// each is given.
type trial struct {
	mu      sync.Mutex
	samples map[string][]byte // by forwarder
	entries []string
}

func newTrial(plan *plan.Plan) *trial {
	t := &trial{samples: map[string][]byte{}}
	plan.ReplaceForwarders(func(name string) any { return &sampler{trial: t, name: name} })
	return t
}

func (t *trial) addEntries(entries iter.Seq2[client.Entry, error]) error {
	for entry, err := range entries {
		if err != nil || len(t.entries) == sampleLines {
			return err
		}
		t.entries = append(t.entries, describeEntry(entry))
	}
	return nil
}

func (t *trial) text() string {
	var text strings.Builder
	section := func(heading string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&text, "%s:\n  %s\n\n", heading, strings.Join(lines, "\n  "))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.samples)) {
		lines := strings.Split(printableLines(string(bytes.TrimSuffix(t.samples[name], []byte("\n")))), "\n")
		section("The first that "+name+" would deliver", lines[:min(len(lines), sampleLines+1)])
	}
	section("The first that would go to ECS", t.entries)
	return text.String()
}

// sampler is a forwarder that delivers nothing.
type sampler struct {
	trial *trial
	name  string
	text  []byte
}

func (s *sampler) Prepare(agent.Batch) error {
	s.text = nil
	return nil
}

func (s *sampler) Consume(b agent.Batch, r *udr.Record) error {
	return s.ConsumeBytes(b, []byte(r.String()+"\n"), 1)
}

func (s *sampler) ConsumeBytes(b agent.Batch, data []byte, records int) error {
	s.text = append(s.text, data[:min(len(data), sampleBytes-len(s.text))]...)
	b.Delivered(records)
	return nil
}

// Stage keeps the sample of the first batch that has one.
func (s *sampler) Stage(agent.Batch) ([]agent.Staged, error) {
	s.trial.mu.Lock()
	defer s.trial.mu.Unlock()
	if s.trial.samples[s.name] == nil && len(s.text) > 0 {
		s.trial.samples[s.name] = s.text
	}
	return nil, nil
}

func (*sampler) Publish(context.Context, agent.Staged) (agent.Delivery, error) {
	return agent.Delivery{}, nil
}

func (*sampler) Discard(context.Context, agent.Attempt) error { return nil }
