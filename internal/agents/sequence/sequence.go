// Package sequence is the agent that notes the numbers in records, so that a missing one is found. It owns
// what a record's number, sender and day are. Its tally goes with the commit, and it keeps no state.
package sequence

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/sequence"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Settings configures the sequence agent.
type Settings struct {
	Number   string   `yaml:"number" required:"true" shorthand:"true" doc:"The field with the record's number: an int, or a string of digits."`
	Sender   []string `yaml:"sender" doc:"The fields that tell apart those who count on their own."`
	Wrap     int      `yaml:"wrap" doc:"The highest number, after which comes 0 or 1."`
	Daily    string   `yaml:"daily" doc:"The field with the time by whose day the numbers start again."`
	Timezone string   `yaml:"timezone" doc:"The zone of those days: UTC unless set."`
}

// Factory makes sequence agents.
var Factory = agent.Define("sequence", func(s Settings) *counter { return &counter{Settings: s} }).
	WithSummary("Finds the records that are missing, by their numbers.")

type counter struct {
	Settings
	name   string
	number udr.Path
	sender []udr.Path
	daily  udr.Path
	zone   *time.Location

	// The batch at hand: its numbers by sender and day, and the records that have none.
	tallies   map[string]map[int64]*sequence.Tally
	uncounted int
	firstWhy  string
	key       []byte
}

func (c *counter) Configure(config agent.Config) error {
	c.name = config.Name()
	input := config.Input()
	if input == nil || input.Kind() != udr.KindRecord {
		return agent.Mistakef("", "a sequence takes records, but its input is raw bytes; put a decode agent before it")
	}
	config.Output(agent.MainRoute, input)
	if config.Workflow().IsStandalone() {
		return agent.Mistakef("", "a sequence needs the store, so it cannot be in a standalone workflow")
	}
	var err error
	c.number, err = suggest.Setting(input, "number", c.Number)
	if err == nil && c.number.Field().Type.Kind() != udr.KindInt && c.number.Field().Type.Kind() != udr.KindString {
		err = agent.Mistakef("number", "%s is %s, not an int or a string", c.number, c.number.Field().Type)
	}
	c.sender = nil
	for i, name := range c.Sender {
		path, mistake := suggest.Setting(input, fmt.Sprint("sender.", i), name)
		c.sender = append(c.sender, path)
		err = errors.Join(err, mistake)
	}
	return errors.Join(err, pickup.CheckWrap(int64(c.Wrap)), c.configureDays(input))
}

func (c *counter) configureDays(input *udr.Type) error {
	if c.Daily == "" && c.Timezone != "" {
		return agent.Mistakef("timezone", "timezone has no effect without daily")
	}
	if c.Daily == "" {
		return nil
	}
	zone, err := localtime.Load(c.Timezone)
	if err != nil {
		return agent.Mistakef("timezone", "%v", err)
	}
	c.zone = zone.Location()
	c.daily, err = suggest.Setting(input, "daily", c.Daily)
	if err == nil && c.daily.Field().Type.Kind() != udr.KindTime {
		return agent.Mistakef("daily", "%s is %s, not a time", c.daily, c.daily.Field().Type)
	}
	return err
}

func (c *counter) Prepare(agent.Batch) error {
	c.tallies = map[string]map[int64]*sequence.Tally{}
	c.uncounted = 0
	return nil
}

// Consume passes on even a record that it cannot count, since that is no reason not to bill it.
func (c *counter) Consume(b agent.Batch, r *udr.Record) error {
	b.Route(agent.Main, r)
	err := c.count(r)
	if err == nil {
		return nil
	}
	if c.uncounted == 0 {
		c.firstWhy = fmt.Sprintf("%s:%d, %v", r.Origin.Source, r.Origin.Line, err)
	}
	c.uncounted++
	return nil
}

func (c *counter) count(r *udr.Record) error {
	number, err := c.numberOf(r)
	if err != nil {
		return err
	}
	var day int64
	if c.Daily != "" {
		at := c.daily.Get(r)
		if at.IsAbsent() {
			return fmt.Errorf("has no %s", c.daily)
		}
		day = sequence.DayOf(at.Time().In(c.zone))
	}
	c.tallyOf(r, day).Add(number)
	return nil
}

func (c *counter) numberOf(r *udr.Record) (number int64, err error) {
	value := c.number.Get(r)
	switch value.Kind() {
	case udr.KindAbsent:
		return 0, fmt.Errorf("has no %s", c.number)
	case udr.KindInt:
		number = value.Int()
	default:
		number, err = strconv.ParseInt(strings.TrimSpace(value.Text()), 10, 64)
	}
	highest := cmp.Or(int64(c.Wrap), sequence.MaxNumber)
	if err != nil || number < 0 || number > highest {
		return 0, fmt.Errorf("has %q as %s, which is not a number from 0 to %d", value.String(), c.number, highest)
	}
	return number, nil
}

func (c *counter) tallyOf(r *udr.Record, day int64) *sequence.Tally {
	c.key = c.key[:0]
	for _, field := range c.sender {
		if value := field.Get(r); value.Kind() == udr.KindString {
			c.key = append(c.key, value.Text()...)
		} else if !value.IsAbsent() {
			c.key = append(c.key, value.String()...)
		}
		c.key = append(c.key, fieldEnd...)
	}
	days := c.tallies[string(c.key)]
	if days == nil {
		days = map[int64]*sequence.Tally{}
		c.tallies[string(c.key)] = days
	}
	if days[day] == nil {
		days[day] = &sequence.Tally{Wrap: int64(c.Wrap)}
	}
	return days[day]
}

func (c *counter) Finish(b agent.Batch) error {
	if c.uncounted > 0 {
		b.LogError(fmt.Errorf("records that are passed on but not checked for gaps: %d; the first, at %s", c.uncounted, c.firstWhy))
	}
	return nil
}

// Numbers implements [plan.Numberer].
func (c *counter) Numbers() json.RawMessage {
	if len(c.tallies) == 0 {
		return nil
	}
	noted := note{Meaning: c.Meaning()}
	for _, sender := range slices.Sorted(maps.Keys(c.tallies)) {
		for _, day := range slices.Sorted(maps.Keys(c.tallies[sender])) {
			tally := c.tallies[sender][day]
			noted.Sightings = append(noted.Sightings, sequence.Sighting{Sender: sender, Day: day, Seen: tally.Seen(), Twice: tally.Twice()})
		}
	}
	stored, _ := json.Marshal(noted) // it holds only numbers and text
	return stored
}
