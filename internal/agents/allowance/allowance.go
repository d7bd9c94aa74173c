// Package allowance is the agent that counts use against bundles: a grant for each window, its
// rollover, and top-ups.
//
// A batch only checks its records and leaves them under their keys, as moves. A flush applies a key's
// moves to its account, works out what each window includes when all use is taken in order of time,
// and passes on the records with their shares of that. What no record explains leaves as an adjustment.
package allowance

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/internal/script"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Settings configures the allowance agent.
type Settings struct {
	Key         []string      `yaml:"key" required:"true" doc:"The fields that say whose allowance a record uses."`
	Time        string        `yaml:"time" required:"true" doc:"The field with the record's own time."`
	Window      string        `yaml:"window" required:"true" doc:"month, day, or a part of the day such as 1h."`
	Timezone    string        `yaml:"timezone" doc:"The zone whose clocks the windows follow: UTC unless set."`
	CycleDay    string        `yaml:"cycle_day" doc:"The day on which a month's window starts: a number, or a function of the script."`
	Use         string        `yaml:"use" required:"true" doc:"The int or decimal field with the quantity that a record uses."`
	Grant       string        `yaml:"grant" required:"true" doc:"What each window includes: a number, or a function of the script."`
	Rollover    int           `yaml:"rollover" doc:"For how many further windows a window's own grant stays usable."`
	Thresholds  []int         `yaml:"thresholds" doc:"The percentages of a window's own grant at which the route thresholds gets a record."`
	TopUps      string        `yaml:"topups" doc:"The table of one-off top-ups, each valid from its start to its expiry."`
	TopUpAmount string        `yaml:"topup_amount" default:"amount" doc:"The column of that table with the quantity."`
	Script      agent.Path    `yaml:"script" doc:"The script with the functions that grant and cycle_day name."`
	Type        string        `yaml:"type" default:"Allowance" doc:"The name of the type of the records that leave."`
	Remember    time.Duration `yaml:"remember" default:"100d" doc:"How late a record or a correction may be."`
}

// Factory makes allowance agents.
var Factory = agent.Define("allowance", func(s Settings) *allowance { return &allowance{settings: s} }).
	WithSummary("Counts use against a bundle with rollover and top-ups, and says what is included.")

const thresholdsRoute = "thresholds"

type allowance struct {
	settings Settings
	*layout
	functions  *script.Machine
	thresholds agent.Route
	// knownGrants is what the ledger had at grantsRead.
	knownGrants grantHistory
	grantsRead  time.Time

	// The rest belongs to the batch at work.
	common common
	// checked means that common is the ledger's.
	checked   bool
	announced announcement
	// reversed waits for its replacement, which has the same key.
	reversed packed.Writer
	// replacement is the record that is consumed after one was retracted.
	replacement *udr.Record
	span        grouping.Span
	// ready holds what the last Fold lets leave, of which released have done so.
	ready       []output
	released    int
	adjustments int64

	spare     spare
	key       []byte
	arguments []udr.Value
	values    []byte
	data      packed.Writer
}

func (a *allowance) Configure(c agent.Config) error {
	if c.Input().Kind() != udr.KindRecord {
		return agent.Mistakef("", "an allowance takes records, but its input is raw bytes; put a decode agent before it")
	}
	shared, err := c.Shared(func() (any, error) { return newLayout(a.settings, c) })
	a.layout = shared.(*layout)
	if a.program != nil {
		var mistakes error
		a.functions, mistakes = a.program.Bind(grouping.Scope{Config: c, Takes: c.Input()})
		err = errors.Join(err, mistakes)
	}
	if a.result == nil {
		return err
	}
	if other, taken := c.System().Types().Find(a.settings.Type); taken && other != a.result {
		return errors.Join(err, agent.Mistakef("type", "another type is named %s already; give this allowance's records a name of their own with type: NAME", a.settings.Type))
	}
	c.Output(agent.MainRoute, a.result)
	if len(a.percentages) > 0 {
		a.thresholds = c.Output(thresholdsRoute, a.alert)
	}
	c.KeepAggregates(a.meaning)
	return err
}

func (a *allowance) Prepare(agent.Batch) error {
	a.common = common{}
	a.checked = false
	a.announced = announcement{}
	a.reversed, a.replacement = nil, nil
	a.released = 0
	a.adjustments = 0
	return nil
}

// Cleanup lets go of a flush's partials, which an idle pipeline would hold.
func (a *allowance) Cleanup() error {
	a.spare, a.ready = spare{}, nil
	return nil
}

func (a *allowance) Consume(b agent.Batch, r *udr.Record) error {
	kind := arrival
	if r == a.replacement {
		kind = replacement
	}
	a.replacement = nil
	err := a.check(b, r)
	if err == nil && !b.Forced() {
		err = a.checkAge(b, r)
	}
	if err == nil {
		err = a.checkPlan(b, r)
	}
	if err != nil {
		return reject(b, err)
	}
	return a.leave(b, kind, r)
}

// Retract implements [agent.Retractor].
func (a *allowance) Retract(b agent.Batch, r, next *udr.Record) error {
	err := a.check(b, r)
	if err == nil {
		err = a.checkAge(b, r)
	}
	if err != nil {
		return reject(b, err)
	}
	a.replacement = next
	key := string(a.keyOf(r))
	if next == nil || a.check(b, next) != nil || string(a.keyOf(next)) != key {
		return a.leave(b, reversal, r)
	}
	// One partial takes both, or two flushes might.
	b.Aggregate(key)
	m := a.moveOf(reversal, r)
	m.write(&a.reversed, 0)
	return nil
}

// Revises implements [plan.Reviser].
func (*allowance) Revises() bool { return true }

// Revisit implements [plan.Reviser].
func (a *allowance) Revisit(b agent.Batch, r *udr.Record) error {
	err := a.checkAge(b, r)
	if _, isTooOld := errors.AsType[*grouping.Rejection](err); isTooOld {
		return nil
	}
	if err == nil {
		err = a.checkPlan(b, r)
	}
	if err != nil {
		return fmt.Errorf("%s:%d: %w", r.Origin.Source, r.Origin.Line, err)
	}
	return a.leave(b, revision, r)
}

// reject sends the record to ECS if the error is a reason for that.
func reject(b agent.Batch, err error) error {
	if rejection, is := errors.AsType[*grouping.Rejection](err); is {
		b.Reject(rejection.Code, rejection.Message)
		return nil
	}
	return err
}

func rejection(code, format string, args ...any) error {
	return &grouping.Rejection{Code: code, Message: fmt.Sprintf(format, args...)}
}

// check returns why a record cannot be counted, if there is a reason.
func (a *allowance) check(b agent.Batch, r *udr.Record) error {
	if code, fault := a.Refusal(r, b.Now()); code != "" {
		return rejection(code, "%s", fault)
	}
	use := a.use.Get(r)
	quantity := grouping.AsDecimal(use)
	switch {
	case use.IsAbsent():
		return rejection("NO_USE", "the record has no %s, so it cannot be counted", a.use)
	case quantity.IsNeg() && !batch.IsAdjustment(r.Origin.Source):
		return rejection("NEGATIVE_USE", "%s is %s; to take use back, correct its record with weir rerate", a.use, use)
	case quantity.Abs().Cmp(maxQuantity) >= 0:
		return rejection("TOO_LARGE", "%s is %s, and an allowance takes less than 10^15", a.use, use)
	}
	return nil
}

// checkAge refuses a record whose window may lack its earlier records.
func (a *allowance) checkAge(b agent.Batch, r *udr.Record) error {
	at := a.Time.Get(r).Time()
	if at.Before(b.Now().Add(-minRemember)) {
		if err := a.readCommon(b); err != nil {
			return err
		}
	}
	if at.Before(a.common.horizon) {
		return rejection("TOO_OLD", "use before %s is no longer remembered; replay it with --force to have it counted as excess", a.common.horizon.Format(time.RFC3339))
	}
	inherited := b.Inherited()
	if inherited.IsZero() {
		return nil
	}
	span, err := a.spanAt(b, a.keyValues(r), at)
	if err == nil && !span.Start.After(inherited) {
		return rejection("TOO_OLD", "use up to %s was counted under another name or other settings, so this window lacks it; to take it all the same, use --force",
			inherited.Format(time.RFC3339))
	}
	return err
}

// checkPlan has a record go to ECS whose key has no plan, since in a flush it could only wait.
func (a *allowance) checkPlan(b agent.Batch, r *udr.Record) error {
	if a.program == nil {
		return nil
	}
	key := a.keyValues(r)
	span, err := a.spanAt(b, key, a.Time.Get(r).Time())
	if err == nil {
		_, err = a.grantOf(b, key, span)
	}
	return err
}

// leave adds a record's move to the partials.
func (a *allowance) leave(b agent.Batch, kind moveKind, r *udr.Record) error {
	if err := a.announce(b, kind, r); err != nil {
		return err
	}
	records := int64(1)
	if a.reversed != nil {
		records++
	}
	var source textID
	if r.Origin.Source == a.announced.source {
		source = a.announced.sourceID
	}
	m := a.moveOf(kind, r)
	a.data = append(a.data[:0], a.reversed...)
	m.write(&a.data, source)
	a.reversed = nil
	key := string(a.keyOf(r))
	b.Aggregate(key)
	return b.AddPartial(key, records, a.data)
}

// keyOf returns a text that lasts until the next call.
func (a *allowance) keyOf(r *udr.Record) []byte {
	a.key = a.AppendKey(a.key[:0], r)
	return a.key[:len(a.key)-1]
}

// keyValues returns a list that lasts until the next call.
func (a *allowance) keyValues(r *udr.Record) []udr.Value {
	a.arguments = a.arguments[:0]
	for i := range a.Keys {
		a.arguments = append(a.arguments, a.Keys[i].Get(r))
	}
	return a.arguments
}

// WhyNotAfter implements plan.Releaser.
func (a *allowance) WhyNotAfter(earlier any) string {
	before := earlier.(*allowance)
	switch {
	case !a.Window.Contains(before.Window):
		return fmt.Sprintf("a window of %s is not within one of %s; put the allowance with the shorter window first, and give both one timezone", before.Window, a.Window)
	case before.Window.IsMonth() && (a.settings.CycleDay != before.settings.CycleDay || a.cycleDay.function != "" && a.settings.Script != before.settings.Script):
		return "their months start on different days; give both the same cycle_day"
	case a.topUpTable != nil:
		return "a top-up may start in the middle of one; give the top-ups to the first allowance"
	}
	return ""
}
