package aggregate

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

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
	keepsRecords  bool
	meaning       string
	input         *udr.Type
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
}

// newLayout returns a layout with no result type if the mistakes hide that.
func newLayout(s Settings, c agent.Config) (*layout, error) {
	groups, err := grouping.New(c.Input(), s.Key, s.Time, s.Window, s.Timezone)
	l := &layout{Grouping: groups}
	mistakes := []error{err, l.compile(s.Script, c)}
	if len(s.Key) == 0 && s.Window == "" {
		mistakes = append(mistakes, agent.Mistakef("", "nothing tells the aggregates apart; set key, window or both"))
	}
	for _, field := range s.Fields {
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
	l.name, l.misreads = c.Name(), slices.ContainsFunc(l.columns, func(own column) bool { return l.wouldMisread(own, c) })
	if s.CloseWhen != "" {
		l.closer = script.CompileFilter("close_when", s.CloseWhen, grouping.Scope{Config: c, Takes: l.result})
	}
	return l, nil
}

func (l *layout) compile(file agent.Path, c agent.Config) error {
	if file == "" {
		return nil
	}
	text, err := os.ReadFile(string(file))
	if err != nil {
		return agent.Mistakef("script", "cannot read the script: %v", err)
	}
	l.knowsAdjustments = strings.Contains(string(text)+imports.Text(string(file)), ".adjustment")
	l.program = script.CompileSummaries(string(file), string(text), grouping.Scope{Config: c, Takes: c.Input()})
	return nil
}

var call = regexp.MustCompile(`^\s*([\pL\pN_]+)\s*(?:\(\s*(.*?)\s*\))?\s*$`)

func (l *layout) addColumn(input *udr.Type, name, text string) error {
	parts := call.FindStringSubmatch(text)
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
	case own[parts[1]].Result != nil && argument == "":
		c.function = scripted
		c.summary = parts[1]
		c.result.Type = own[parts[1]].Result
		l.keepsRecords = true
	case own[parts[1]].Result != nil && !slices.Contains(functions, parts[1]):
		return fmt.Errorf("%s is a function of the script, which is given the whole records; write it with no field", parts[1])
	case unfit != nil && (!slices.Contains(functions, parts[1]) || argument == "" && c.function != count):
		return unfit
	case !slices.Contains(functions, parts[1]):
		return fmt.Errorf("there is no function %s, nor a func %[1]s(records []%s) in the script%s",
			parts[1], input, suggest.Hint(parts[1], slices.AppendSeq(slices.Clone(functions), maps.Keys(own))))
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
	result := l.KeyFields()
	for _, field := range result {
		add("k_"+field.Name, field.Type)
	}
	if l.Window != nil {
		result = append(result, udr.Field{Name: "window_start", Type: udr.TimeType}, udr.Field{Name: "window_end", Type: udr.TimeType})
	}
	l.meaning = "aggregates " + l.Grouping.String() + " of"
	l.input = input
	for i := range l.columns {
		c := &l.columns[i]
		result = append(result, c.result)
		if c.function != scripted {
			c.value = add("v_"+c.result.Name, c.tallyType())
		}
		if c.function == first || c.function == last {
			c.at = add("t_"+c.result.Name, udr.TimeType)
		}
		c.sent = add("s_"+c.result.Name, c.result.Type)
		l.meaning += fmt.Sprintf(" %s=%s(%s)", c.result.Name, c.function, c.describeSource(input))
	}
	whole, err := udr.RecordType(s.Type, append(result, udr.Field{Name: "adjustment", Type: udr.BoolType})...)
	if err == nil {
		l.tally, err = udr.RecordType("Tally", tally...)
	}
	if err == nil {
		l.result = whole
	}
	return err
}

func (c *column) describeSource(input *udr.Type) string {
	switch {
	case c.source != nil:
		return fmt.Sprint(c.source, " ", c.source.Field().Type)
	case c.function == scripted:
		return strings.Join(input.FieldNames(), ", ")
	}
	return ""
}
