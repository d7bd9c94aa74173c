// Package match is the agent that pairs the records of two sources, by key and by nearness in time.
//
// A batch only leaves its records under one of a few buckets, by the hash of their key. A flush sorts
// them by time into pages, which are not read again until a wait is over. It then takes the pages that
// are due, looks into those that are near them in time, and lets leave what no later record can change.
package match

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Settings configures the match agent.
type Settings struct {
	Left    string             `yaml:"left" required:"true" doc:"The agent whose records are the left side."`
	Right   string             `yaml:"right" required:"true" doc:"The agent whose records are the right side."`
	Key     []string           `yaml:"key" required:"true" doc:"The fields that a pair has in common. Write LEFT=RIGHT for one with two names."`
	Time    string             `yaml:"time" required:"true" doc:"The field with the record's own time."`
	Within  string             `yaml:"within" default:"0s" doc:"How far apart the times of a pair may be."`
	Wait    time.Duration      `yaml:"wait" required:"true" doc:"How long after its commit a record waits for the other side."`
	Compare config.Map[string] `yaml:"compare" doc:"The fields in which a pair must agree, each with the difference that is allowed."`
	Type    string             `yaml:"type" default:"Match" doc:"The name of the type of the results."`
}

// Factory makes match agents.
var Factory = agent.Define("match", func(s Settings) *matcher { return &matcher{settings: s, sizes: usualSizes} }).
	WithSummary("Pairs the records of two sources by key and time, and says which differ or have no partner.")

// side is the position of a record in a result.
type side uint8

const (
	left side = iota
	right
)

// sizes are in bytes.
type sizes struct {
	// partial is what a batch gathers for a bucket before it adds that to the log.
	partial int
	page    int
	// sitting is how much of a bucket one flush tries to settle.
	sitting int
}

var usualSizes = sizes{partial: 16 << 10, page: 64 << 10, sitting: 2 << 20}

type matcher struct {
	settings Settings
	sizes    sizes
	*layout
	same, different agent.Route
	only            [2]agent.Route
	// wantsSame is false if that route leads nowhere.
	wantsSame bool

	// The rest belongs to the batch at work.
	partials    [buckets]pageWriter
	key, values []byte
	// ready holds the results of the last Fold that have yet to leave, and spent the keys of the pages that it has emptied.
	ready []result
	spent []string
	// spare is room for the entries of the next bucket.
	spare []entry
}

// Sides implements [plan.Matcher].
func (m *matcher) Sides() ([2]string, string) {
	return [2]string{m.settings.Left, m.settings.Right}, m.settings.Type
}

func (m *matcher) Configure(c agent.Config) (err error) {
	m.layout, err = newLayout(m.settings, c.Input())
	m.wantsSame = slices.Contains(c.Workflow().Agent(c.Name()).Routes, "same")
	if m.wantsSame {
		m.same = c.Output("same", m.result)
	}
	m.different = c.Output("different", m.result)
	m.only[left] = c.Output("only_left", m.result)
	m.only[right] = c.Output("only_right", m.result)
	c.KeepAggregates(m.meaning)
	return err
}

// Cleanup lets go of the pages, which an idle pipeline would hold.
func (m *matcher) Cleanup() error {
	m.partials = [buckets]pageWriter{}
	m.ready = nil
	m.spent = nil
	m.spare = nil
	return nil
}

func (m *matcher) Consume(b agent.Batch, wrapped *udr.Record) error {
	if wrapped.At(int(left)).IsAbsent() == wrapped.At(int(right)).IsAbsent() { // after an edit in ECS
		b.Reject("NO_SIDE", "the record must have either left or right")
		return nil
	}
	from := left
	if wrapped.At(int(left)).IsAbsent() {
		from = right
	}
	r := wrapped.At(int(from)).Record()
	if missing := m.missingField(from, r); missing != "" {
		b.Reject("NO_KEY", fmt.Sprintf("the record has no %s, so it cannot be matched", missing))
		return nil
	}
	m.key = m.appendKey(m.key[:0], from, r)
	m.values = codec.AppendValues(m.values[:0], r)
	number := bucketOf(m.key)
	partial := &m.partials[number]
	partial.add(m.layout, &entry{side: from, at: m.time[from].Get(r).Time(), due: m.endOfWait(b), key: m.key, values: m.values})
	b.Aggregate(bucketKeys[number])
	if len(partial.data) < m.sizes.partial {
		return nil
	}
	return m.addPartial(b, number)
}

func (m *matcher) Finish(b agent.Batch) error {
	for number := range m.partials {
		if err := m.addPartial(b, number); err != nil {
			return err
		}
	}
	return nil
}

func (m *matcher) addPartial(b agent.Batch, number int) error {
	partial := m.partials[number]
	if len(partial.data) == 0 {
		return nil
	}
	m.partials[number] = pageWriter{data: partial.data[:0]}
	return b.AddPartial(bucketKeys[number], partial.records[left]+partial.records[right], partial.data)
}

// endOfWait is rounded up, so that a stream of records falls due in steps, and not with each flush.
func (m *matcher) endOfWait(b agent.Batch) deadline {
	step := max(min(m.settings.Wait/100, time.Minute).Milliseconds(), 1)
	end := b.Now().Add(m.settings.Wait).UnixMilli()
	return deadline((end + step - 1) / step * step)
}
