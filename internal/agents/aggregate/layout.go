package aggregate

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/script"
	"github.com/weir/weir/internal/script/imports"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// layout is what the settings come to. All values of the agent share it.
type layout struct {
	grouping.Grouping
	columns []column
	// program holds the script's functions, and closer the condition. Either may be nil.
	program, closer *script.Program

	// A tally is all that is known of one aggregate, and a result what is routed of it.
	tally, result *udr.Type
	// A view is what operators are shown of a result.
	keyType, view *udr.Type
	// hasEmptyWindows means that a window with no records can have a result.
	hasEmptyWindows bool
	// carries means that it has a series for each key.
	keepsRecords, carries, isPartitioned bool
	hasDistinct                          bool
	meaning                              string
	input                                *udr.Type
	// misreads means that a column would take an earlier aggregate's adjustment for a result.
	misreads bool
	// knowsAdjustments means that the script looks for those.
	knowsAdjustments bool
	name             string
}

// The fields of a tally that come before its keys and columns. They are stored by name.
const (
	latestField = iota
	closedField
	expiredField
	// revisedField means that a correction has reached it. Of its records, those that were there when it closed are settled.
	revisedField
	settledField
	recordsField
	retractedField
	// carriedField means that its series has changed it since it last closed.
	carriedField
	// standingField counts its records, less those that have been reversed.
	standingField
	firstKeyField
)

// column is one of the settings' fields.
type column struct {
	function
	// source is nil for a plain count, and for a function of the script, which summary names.
	source  *udr.Path
	summary string
	result  udr.Field
	// The tally's fields: its value so far, the time of that, and what has been delivered.
	value, at, sent int
	// level is the field with an integral's last reading.
	level int
	// pagedID and pagedSize are the fields of a distinct whose values have moved to pages.
	pagedID, pagedSize int
	// inputs holds the positions in the result of a derived column's arguments.
	inputs []int
	// argument is the text of those, of the size at which a counter wraps, or of an integral's unit.
	argument string
	wrap     udr.Decimal
	unit     time.Duration
	// meaning is its part of the layout's.
	meaning string
}

// newLayout returns a layout with no result type if the mistakes hide that.
func newLayout(s Settings, c agent.Config) (*layout, error) {
	groups, err := grouping.New(c.Input(), s.Key, s.Time, s.Window, s.Timezone)
	l := &layout{Grouping: groups}
	mistakes := []error{err, l.compile(s, c)}
	if len(s.Key) == 0 && s.Window == "" {
		mistakes = append(mistakes, agent.Mistakef("", "nothing tells the aggregates apart; set key, window or both"))
	}
	for _, field := range s.Fields {
		if err != nil && l.program != nil { // a derived field would be blamed for the key's mistake
			break
		}
		if err := l.addColumn(c.Input(), field.Key, field.Value); err != nil {
			mistakes = append(mistakes, agent.Mistakef("fields."+field.Key, "%v", err))
		}
	}
	if err := errors.Join(mistakes...); err != nil {
		return l, err
	}
	if err := l.makeTypes(s, c.Input()); err != nil {
		return l, agent.Mistakef("fields", "%v", err)
	}
	l.isPartitioned = c.Workflow().Agent(c.Name()).Partitions > 1
	l.name, l.misreads = c.Name(), slices.ContainsFunc(l.columns, func(own column) bool { return l.wouldMisread(own, c) })
	if s.CloseWhen != "" {
		l.closer = script.CompileFilter("close_when", s.CloseWhen, grouping.Scope{Config: c, Takes: l.result})
	}
	return l, nil
}

func (l *layout) compile(s Settings, c agent.Config) error {
	file := s.Script
	if file == "" {
		return nil
	}
	text, err := os.ReadFile(string(file))
	if err != nil {
		return agent.Mistakef("script", "cannot read the script: %v", err)
	}
	l.knowsAdjustments = strings.Contains(string(text)+imports.Text(string(file)), ".adjustment")
	l.program = script.CompileSummaries(string(file), string(text), grouping.Scope{Config: c, Takes: c.Input()}, derivingFunctions(s.Fields)...)
	return nil
}

// call is compiled late, since its classes would slow the start of every command.
var call = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*([\pL\pN_]+)\s*(?:\(\s*(.*?)\s*\))?\s*$`)
})

func (l *layout) addColumn(input *udr.Type, name, text string) error {
	parts := call().FindStringSubmatch(text)
	if parts == nil {
		return fmt.Errorf("expected a function such as count or sum(FIELD), not %q", text)
	}
	var own map[string]script.Signature
	var unfit error
	if l.program != nil {
		own = l.program.Summaries()
		unfit = l.program.WhyNoSummary(parts[1])
	}
	c := column{function: function(parts[1]), result: udr.Field{Name: name, Type: udr.IntType}}
	switch argument := parts[2]; {
	case own[parts[1]].Result != nil && argument == "" && !own[parts[1]].TakesList():
		return fmt.Errorf("%s is given fields elsewhere, so it needs them here too", parts[1])
	case own[parts[1]].Result != nil && argument == "":
		c.function = scripted
		c.summary = parts[1]
		c.result.Type = own[parts[1]].Result
		l.keepsRecords = true
	case own[parts[1]].Result != nil && !slices.Contains(functions, parts[1]):
		c.function = scripted
		c.summary = parts[1]
		c.result.Type = own[parts[1]].Result
		if err := l.bindInputs(&c, own[parts[1]], argument); err != nil {
			return err
		}
	case unfit != nil && (!slices.Contains(functions, parts[1]) || argument == "" && c.function != count):
		return unfit
	case !slices.Contains(functions, parts[1]):
		return fmt.Errorf("there is no function %s, nor a func %[1]s(records []%s) in the script%s",
			parts[1], input, suggest.Hint(parts[1], slices.AppendSeq(slices.Clone(functions), maps.Keys(own))))
	case c.isCarried():
		if err := c.bindReading(input, argument); err != nil {
			return err
		}
		l.carries = true
	case argument != "":
		if err := c.bind(input, argument); err != nil {
			return err
		}
	case c.function != count:
		return fmt.Errorf("%s needs a field, as in %[1]s(FIELD)", c.function)
	}
	l.columns = append(l.columns, c)
	return nil
}

func (c *column) bind(input *udr.Type, name string) error {
	path, err := grouping.Resolve(input, "", name)
	c.source = &path
	if err != nil || c.function == count || c.function == distinct {
		return err
	}
	c.result.Type = path.Field().Type
	c.result.Optional = path.Field().Optional || strings.Contains(name, ".")
	if c.function == sum && !grouping.AddsUp(c.result.Type) {
		return fmt.Errorf("%s is %s, but only an int, a decimal or a duration adds up exactly", name, c.result.Type)
	}
	return nil
}

var units = map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour}

// bindReading takes the arguments of an increase or an integral.
func (c *column) bindReading(input *udr.Type, arguments string) error {
	name, second, _ := strings.Cut(arguments, ",")
	name, c.argument = strings.TrimSpace(name), strings.TrimSpace(second)
	c.unit = units[c.argument]
	if name == "" || c.function == integral && c.unit == 0 {
		return errors.New("write increase(FIELD), increase(FIELD, SIZE) for a counter that wraps, or integral(FIELD, UNIT) with second, minute, hour or day")
	}
	path, err := grouping.Resolve(input, "", name)
	if err != nil {
		return err
	}
	c.source, c.result.Type = &path, path.Field().Type
	if kind := c.result.Type.Kind(); kind != udr.KindInt && kind != udr.KindDecimal {
		return fmt.Errorf("%s is %s, but a reading is an int or a decimal", name, c.result.Type)
	}
	if c.function == integral {
		c.result.Type = udr.DecimalType
	} else if c.argument != "" {
		if c.wrap, err = udecimal.Parse(c.argument); err != nil || !c.wrap.IsPos() || !c.wrap.Equal(c.wrap.Trunc(0)) {
			return fmt.Errorf("the size at which a counter wraps is a whole number such as 4294967296, not %q", c.argument)
		}
	}
	return nil
}

// leadingFields returns those of a result that come before its columns.
func (l *layout) leadingFields() []udr.Field {
	if l.Window == nil {
		return l.KeyFields()
	}
	return append(l.KeyFields(), udr.Field{Name: "window_start", Type: udr.TimeType}, udr.Field{Name: "window_end", Type: udr.TimeType})
}

func (l *layout) makeTypes(s Settings, input *udr.Type) (err error) {
	records := udr.BoolType // a type that is not used would only make each tally longer
	if l.keepsRecords {
		records = udr.ListType(input)
	}
	var tally []udr.Field
	add := func(name string, t *udr.Type) int {
		tally = append(tally, udr.Field{Name: name, Type: t, Optional: true})
		return len(tally) - 1
	}
	add("latest", udr.TimeType)
	add("closed", udr.BoolType)
	add("expired", udr.BoolType)
	add("revised", udr.BoolType)
	add("settled", records)
	add("records", records)
	add("retracted", records)
	add("carried", udr.BoolType)
	add("standing", udr.IntType)
	for _, field := range l.KeyFields() {
		add("k_"+field.Name, field.Type)
	}
	result := l.leadingFields()
	l.meaning = "aggregates " + l.Describe() + " of"
	l.input = input
	l.hasEmptyWindows = l.Window != nil && slices.ContainsFunc(l.columns, func(c column) bool { return c.function == integral })
	for i := range l.columns {
		c := &l.columns[i]
		c.result.Optional = c.result.Optional || l.hasEmptyWindows && !c.isAmount() && c.function != scripted
		result = append(result, c.result)
		if c.function != scripted {
			c.value = add("v_"+c.result.Name, c.tallyType())
		}
		if c.function == first || c.function == last {
			c.at = add("t_"+c.result.Name, udr.TimeType)
		}
		if c.function == integral {
			c.level = add("l_"+c.result.Name, udr.DecimalType)
		}
		if c.function == distinct {
			l.hasDistinct = true
			c.pagedID = add("p_"+c.result.Name, udr.IntType)
			c.pagedSize = add("n_"+c.result.Name, udr.IntType)
		}
		c.sent = add("s_"+c.result.Name, c.result.Type)
		c.meaning = fmt.Sprintf("%s=%s(%s)", c.result.Name, c.function, c.describeSource(input))
		l.meaning += " " + c.meaning
	}
	whole, err := udr.RecordType(s.Type, append(result, udr.Field{Name: "adjustment", Type: udr.BoolType})...)
	if err == nil {
		l.tally, err = udr.RecordType("Tally", tally...)
	}
	if err == nil { // so the types that have a part of its fields are sound too
		l.result = whole
		l.keyType, _ = udr.RecordType("Key", l.KeyFields()...)
		l.view, _ = udr.RecordType(s.Type, result...)
	}
	return err
}

func (c *column) describeSource(input *udr.Type) string {
	switch {
	case c.isDerived():
		return "of " + c.argument
	case c.argument != "":
		return fmt.Sprint(c.source, " ", c.source.Field().Type, ", ", c.argument)
	case c.source != nil:
		return fmt.Sprint(c.source, " ", c.source.Field().Type)
	case c.function == scripted:
		return strings.Join(input.FieldNames(), ", ")
	}
	return ""
}
