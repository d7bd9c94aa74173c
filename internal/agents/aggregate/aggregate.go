// Package aggregate is the agent that adds records up by key and time window. It owns what
// a key, a partial and a total are, and when one closes; the ledger keeps them.
package aggregate

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/internal/script"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Settings configures the aggregate agent.
type Settings struct {
	Key       []string           `yaml:"key" doc:"The fields that the records of one aggregate share."`
	Time      string             `yaml:"time" required:"true" doc:"The field with the record's own time."`
	Window    string             `yaml:"window" doc:"day, month, or a part of the day such as 15m or 1h."`
	Timezone  string             `yaml:"timezone" doc:"The zone whose clocks the windows follow: UTC unless set."`
	Type      string             `yaml:"type" default:"Aggregate" doc:"The name of the type of the results."`
	Fields    config.Map[string] `yaml:"fields" required:"true" doc:"What to compute, by name: count, sum(FIELD) and the like."`
	Script    agent.Path         `yaml:"script" doc:"A script with further functions, each over the records in the order of their times."`
	CloseWhen string             `yaml:"close_when" doc:"A condition on the result that closes it early."`
	Grace     time.Duration      `yaml:"grace" default:"1h" doc:"How long it stays open after its window or, with none, its latest record."`
	Remember  time.Duration      `yaml:"remember" default:"35d" doc:"How long a closed one is kept, so that a late record gives the exact difference."`
}

// Factory makes aggregate agents.
var Factory = agent.Define("aggregate", func(s Settings) *aggregator { return &aggregator{settings: s} }).
	WithSummary("Adds records up by key and window, over many batches.")

// maxPartials bounds the memory of a batch.
const maxPartials = 8192

type aggregator struct {
	settings Settings
	*layout
	condition, summaries *script.Machine

	encoder codec.Encoder
	decoder codec.Decoder
	buffer  []byte
	// folded is the tally of the key at hand, and other takes each further part of it.
	folded, other *udr.Record

	// The batch at work: the partials that it has not handed over, in the order of their first records.
	partials map[string]*partial
	order    []*partial
	span     grouping.Span
	// spare holds the partials of tallies that have been handed over.
	spare []*partial
	// horizon is a closing batch's, and forgotten is as it was when a batch began that needsPast.
	horizon, forgotten horizon
	needsPast          bool
	// warned means that it has told of a reversal that a column cannot follow.
	warned bool
	// lacking is what the agent that had a correction's records before has left out of them, if anything.
	lacking *choice
	// carried holds what the series of a flush have for each tally, and linked the keys that the last has added.
	carried      map[string]*udr.Record
	linked       []string
	emptyWindows int
}

type partial struct {
	key     string
	records int64
	// Either tally is set or, for a series, readings.
	tally    *udr.Record
	readings packed.Writer
}

func (a *aggregator) Configure(c agent.Config) error {
	if c.Input().Kind() != udr.KindRecord {
		return agent.Mistakef("", "an aggregate takes records, but its input is raw bytes; put a decode agent before it")
	}
	shared, err := c.Shared(func() (any, error) { return newLayout(a.settings, c) })
	a.layout = shared.(*layout)
	if a.program != nil {
		var mistakes error
		a.summaries, mistakes = a.program.Bind(grouping.Scope{Config: c, Takes: c.Input()})
		err = errors.Join(err, mistakes)
	}
	if a.result == nil {
		return err
	}
	if other, taken := c.System().Types().Find(a.settings.Type); taken && other != a.result {
		return errors.Join(err, agent.Mistakef("type", "another type is named %s already; give this aggregate's results a name of their own with type: NAME", a.settings.Type))
	}
	c.Output(agent.MainRoute, a.result)
	c.KeepAggregates(a.meaning)
	if a.closer != nil {
		var mistakes error
		a.condition, mistakes = a.closer.Bind(grouping.Scope{Config: c, Takes: a.result})
		err = errors.Join(err, mistakes)
	}
	return err
}

func (a *aggregator) Prepare(b agent.Batch) error {
	a.partials = map[string]*partial{}
	a.order = nil
	a.spare = nil
	a.horizon = horizon{}
	a.warned = false
	a.carried = map[string]*udr.Record{}
	a.emptyWindows = 0
	a.needsPast = !a.isAdditive()
	if !a.needsPast {
		return nil
	}
	data, err := b.Kept("")
	return errors.Join(err, a.forgotten.read(data))
}

func (a *aggregator) Consume(b agent.Batch, r *udr.Record) error {
	if code, fault := a.doubt(b, r); code != "" && !b.Forced() {
		b.Reject(code, fault+"; to take it all the same, use --force")
		return nil
	}
	tally, err := a.tallyFor(b, r)
	if tally == nil {
		return err
	}
	return a.add(tally, r, nil)
}

// tallyFor counts a record into its partial, and returns that one's tally.
// It returns nil if it has rejected the record.
func (a *aggregator) tallyFor(b agent.Batch, r *udr.Record) (*udr.Record, error) {
	at := a.Time.Get(r)
	if code, fault := a.refusal(b, r); code != "" {
		b.Reject(code, fault)
		return nil, nil
	}
	a.encodeKey(r, at.Time())
	p := a.partials[string(a.buffer)]
	if p == nil {
		if err := a.handOver(b, maxPartials); err != nil {
			return nil, err
		}
		p = a.newPartial(string(a.buffer))
		a.begin(p.tally, r, at)
		a.partials[p.key], a.order = p, append(a.order, p)
	}
	p.records++
	b.Aggregate(p.key)
	return p.tally, nil
}

func (a *aggregator) newPartial(key string) *partial {
	if len(a.spare) == 0 {
		return &partial{key: key, tally: udr.New(a.tally)}
	}
	p := a.spare[len(a.spare)-1]
	a.spare = a.spare[:len(a.spare)-1]
	p.key = key
	p.records = 0
	return p
}

// refusal returns why a record cannot be added up, if there is a reason.
func (a *aggregator) refusal(b agent.Batch, r *udr.Record) (code, fault string) {
	if code, fault := a.Refusal(r, b.Now()); code != "" {
		return code, fault
	}
	for i := range a.columns {
		c := &a.columns[i]
		if (c.function == sum || c.isCarried()) && grouping.IsTooLarge(c.source.Get(r)) {
			return "TOO_LARGE", fmt.Sprintf("%s is %s, and a sum takes decimals below 10^15", c.source, c.source.Get(r))
		}
		if !c.isCarried() {
			continue
		}
		if code, fault := a.readingRefusal(b, c, r); code != "" {
			return code, fault
		}
	}
	return "", ""
}

// encodeKey leaves in the buffer a text that only the records of one aggregate have.
func (a *aggregator) encodeKey(r *udr.Record, at time.Time) {
	key := a.AppendKey(a.buffer[:0], r)
	if a.Window == nil {
		a.buffer = key[:len(key)-1]
		return
	}
	if !a.span.Holds(at) {
		a.span = a.Window.Around(at)
	}
	a.buffer = a.span.Start.AppendFormat(key, time.RFC3339)
}

// handOver gives the ledger the partials, if there are at least so many.
func (a *aggregator) handOver(b agent.Batch, least int) error {
	if len(a.order) < least {
		return nil
	}
	var data []byte
	for _, p := range a.order {
		data = append(data[:0], p.readings...)
		if p.tally != nil {
			data, _ = a.encoder.Append(data, p.tally)
			p.tally.Reset()
			a.spare = append(a.spare, p)
		}
		if err := b.AddPartial(p.key, p.records, data); err != nil {
			return err
		}
	}
	clear(a.partials)
	a.order = a.order[:0]
	return nil
}

func (a *aggregator) Finish(b agent.Batch) error {
	a.horizon.keep(b)
	err := a.handOver(b, 1)
	a.spare = nil // too many for an idle pipeline to hold
	return err
}
