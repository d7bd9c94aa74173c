package usage

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

// maxTerms is the most conditions, groupings or sums of a query.
const maxTerms = 32

// The fields that any record has, unless it has one of its own by that name.
const (
	dayField      = "day"
	monthField    = "month"
	workflowField = "workflow"
	outputField   = "output"
	sourceField   = "source"
)

var addedFields = []string{dayField, monthField, workflowField, outputField, sourceField}

// search is a query that has been checked, with the parts that it is to read.
type search struct {
	client.UsageQuery
	zone  *time.Location
	parts []store.UsagePart
	// conditions holds those for each shape. One that lacks a shape matches none of its rows.
	conditions map[*usage.Shape][]condition
	// mixedTotals holds the [store.Run.MixedTotals] of each scope.
	mixedTotals map[batch.Scope][]string
	// incomplete is that of [client.UsagePage].
	incomplete []string
}

// condition holds for the rows in which a column has the one value of a vector.
type condition struct {
	column int
	value  *vector
}

// Find returns one page of the records that a query chooses or, if it groups or sums, all its groups.
func (k *Keeper) Find(ctx context.Context, q client.UsageQuery) (client.UsagePage, error) {
	return again(func() (client.UsagePage, error) {
		s, err := k.plan(ctx, q)
		if err != nil {
			return client.UsagePage{}, err
		}
		answer := k.list
		if s.adds() {
			answer = k.sum
		}
		page, err := answer(ctx, s)
		page.Incomplete = s.incomplete
		return page, err
	})
}

func (s *search) adds() bool { return len(s.By)+len(s.Sum) > 0 }

func (k *Keeper) plan(ctx context.Context, q client.UsageQuery) (*search, error) {
	zone, err := localtime.Load(q.Timezone)
	switch {
	case err != nil:
		return nil, refusal.Invalid("timezone: %v", err)
	case max(len(q.Where), len(q.By), len(q.Sum)) > maxTerms:
		return nil, refusal.Invalid("a search has at most %d conditions, groupings and sums each", maxTerms)
	case !q.To.IsZero() && !q.To.After(q.From):
		return nil, refusal.Invalid("nothing is from %s on and before %s", q.From.Format(time.RFC3339), q.To.Format(time.RFC3339))
	}
	s := &search{UsageQuery: q, zone: zone.Location(), conditions: map[*usage.Shape][]condition{}}
	if s.parts, err = k.Store.UsageParts(ctx, store.Place{}); err != nil {
		return nil, fmt.Errorf("list the usage: %w", err)
	}
	if err := k.findLapses(ctx, s); err != nil {
		return nil, err
	}
	latest, err := k.Store.LatestRuns(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the latest runs: %w", err)
	}
	s.mixedTotals = map[batch.Scope][]string{}
	for _, run := range latest {
		s.mixedTotals[run.Scope] = run.MixedTotals
	}
	for _, narrow := range []func() error{s.chooseScopes, s.chooseOutputs, s.compile, s.chooseTimes} {
		if err := narrow(); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(s.parts, func(a, b store.UsagePart) int {
		return cmp.Or(cmp.Compare(a.Page.TxnID, b.Page.TxnID), cmp.Compare(a.File.Day, b.File.Day), cmp.Compare(a.File.FirstTxn, b.File.FirstTxn))
	})
	return s, nil
}

func (s *search) keepParts(keep func(*store.UsagePart) bool) {
	s.parts = slices.DeleteFunc(s.parts, func(part store.UsagePart) bool { return !keep(&part) })
}

// distinct returns what the parts have, in order.
func (s *search) distinct(of func(*store.UsagePart) string) []string {
	all := map[string]bool{}
	for i := range s.parts {
		all[of(&s.parts[i])] = true
	}
	return slices.Sorted(maps.Keys(all))
}

// chooseScopes leaves out what a reset has set aside, and never mixes a test with what is billed.
func (s *search) chooseScopes() error {
	workflows := s.distinct(func(p *store.UsagePart) string { return p.Scope.Workflow() })
	if s.Workflow != "" && len(workflows) > 0 && !slices.Contains(workflows, s.Workflow) {
		return refusal.NotFound("no usage of a workflow %q is kept%s", s.Workflow, suggest.Hint(s.Workflow, workflows))
	}
	s.keepParts(func(p *store.UsagePart) bool { return s.coversWorkflow(p.Scope.Workflow()) })
	switch contexts := s.distinct(func(p *store.UsagePart) string { return p.Scope.Context() }); {
	case s.Context == "" && len(contexts) > 1:
		return refusal.Invalid("there is usage of the contexts %s; choose one with --context", strings.Join(contexts, " and "))
	case s.Context != "" && len(contexts) > 0 && !slices.Contains(contexts, s.Context):
		return refusal.NotFound("no usage of a context %q is kept%s", s.Context, suggest.Hint(s.Context, contexts))
	}
	s.keepParts(func(p *store.UsagePart) bool { return s.Context == "" || p.Scope.Context() == s.Context })
	return nil
}

func (s *search) coversWorkflow(name string) bool {
	return name == s.Workflow || s.Workflow == "" && !strings.Contains(name, batch.SetAsideMark)
}

// SplitCondition reads FIELD=VALUE. The API refuses a viewer's search by the field that this finds.
func SplitCondition(where string) (field, value string, isEquation bool) {
	field, value, isEquation = strings.Cut(where, "=")
	return strings.TrimSpace(field), value, isEquation
}

// fields returns those that the query names.
func (s *search) fields() (names []string) {
	for _, where := range s.Where {
		name, _, _ := SplitCondition(where)
		names = append(names, name)
	}
	return slices.Concat(names, s.By, s.Sum)
}

type output struct {
	scope batch.Scope
	name  string
}

// chooseOutputs keeps those that have, or once had, all the fields that the query names.
func (s *search) chooseOutputs() error {
	names := s.distinct(func(p *store.UsagePart) string { return p.Shape.Output })
	s.keepParts(func(p *store.UsagePart) bool {
		return s.Output == "" || p.Shape.Output == s.Output || slices.Contains(p.Shape.Sinks, s.Output)
	})
	if len(s.parts) == 0 && len(names) > 0 {
		return refusal.NotFound("no usage of an output %q is kept%s", s.Output, suggest.Hint(s.Output, names))
	}
	shapes := map[output][]*usage.Shape{}
	for _, part := range s.parts {
		if of := (output{part.Scope, part.Shape.Output}); !slices.Contains(shapes[of], part.Shape) {
			shapes[of] = append(shapes[of], part.Shape)
		}
	}
	if err := s.dropLacking(shapes); err != nil {
		return err
	}
	if s.adds() && !slices.Contains(s.By, outputField) {
		if err := s.dropRepeats(shapes); err != nil {
			return err
		}
	}
	s.keepParts(func(p *store.UsagePart) bool {
		return slices.Contains(shapes[output{p.Scope, p.Shape.Output}], p.Shape)
	})
	return nil
}

func (s *search) dropLacking(shapes map[output][]*usage.Shape) error {
	if len(shapes) == 0 {
		return nil
	}
	known := slices.Clone(addedFields)
	for _, of := range shapes {
		for _, shape := range of {
			for _, column := range shape.Columns {
				known = append(known, column.Name)
			}
		}
	}
	slices.Sort(known)
	known = slices.Compact(known)
	for _, name := range s.fields() {
		if !slices.Contains(known, name) {
			return refusal.Invalid("no delivered record has a field %q%s", name, suggest.Hint(name, known))
		}
		maps.DeleteFunc(shapes, func(_ output, of []*usage.Shape) bool {
			return !slices.Contains(addedFields, name) && !slices.ContainsFunc(of, func(shape *usage.Shape) bool { return shape.Index(name) >= 0 })
		})
	}
	if len(shapes) == 0 {
		return refusal.Invalid("no one output has all the fields %s; choose a workflow, or name fewer", strings.Join(s.fields(), ", "))
	}
	return nil
}

// dropRepeats leaves the outputs that count each use once.
func (s *search) dropRepeats(shapes map[output][]*usage.Shape) error {
	byScope := map[batch.Scope][]*usage.Shape{}
	for of, all := range shapes {
		byScope[of.scope] = append(byScope[of.scope], all...)
	}
	for scope, all := range byScope {
		counted, canAdd := usage.Countable(all)
		for _, name := range s.mixedTotals[scope] {
			if shapes[output{scope, name}] != nil && slices.ContainsFunc(all, func(shape *usage.Shape) bool { return shape.Output != name && !shape.IsAside }) {
				return refusal.Invalid("the outputs of %s have changed while an aggregate was open, so %s repeats only a part of the others' use; "+
					"choose one with --output, or add output to --by", scope.Workflow(), name)
			}
		}
		var names []string
		for _, shape := range counted {
			names = append(names, shape.Output)
		}
		slices.Sort(names)
		if !canAdd {
			return refusal.Invalid("the outputs %s of %s may hold the same use, so their sum could count it twice; choose one with --output, or add output to --by",
				strings.Join(slices.Compact(names), " and "), scope.Workflow())
		}
		for of, own := range shapes {
			if of.scope == scope {
				shapes[of] = slices.DeleteFunc(own, func(shape *usage.Shape) bool { return !slices.Contains(counted, shape) })
			}
		}
	}
	return nil
}

// compile makes the conditions of each shape. A value that fits no shape's column is refused.
func (s *search) compile() error {
	var refused error
	for _, part := range s.parts {
		if _, done := s.conditions[part.Shape]; done {
			continue
		}
		conditions, err := s.conditionsOf(part.Shape)
		s.conditions[part.Shape] = conditions
		refused = cmp.Or(refused, err)
	}
	s.keepParts(func(p *store.UsagePart) bool { return s.conditions[p.Shape] != nil })
	if len(s.parts) > 0 {
		return nil
	}
	return refused
}

// conditionsOf returns nil if no row of a shape can match.
func (s *search) conditionsOf(shape *usage.Shape) ([]condition, error) {
	conditions, columns := []condition{}, columnsOf(shape)
	for _, where := range s.Where {
		name, text, isEquation := SplitCondition(where)
		i := columnOf(shape, name)
		switch {
		case !isEquation:
			return nil, refusal.Invalid("a condition is FIELD=VALUE, not %q", where)
		case i < 0 && slices.Contains(addedFields, name):
			return nil, refusal.Invalid("%s is only for --by; choose with --from, --to, --workflow or --output", name)
		case i < 0 && text == "":
			continue
		case i < 0:
			return nil, nil
		}
		value, err := s.parse(columns[i], text)
		if err != nil {
			return nil, refusal.Invalid("%s: %v", name, err)
		}
		conditions = append(conditions, condition{i, value})
	}
	return conditions, nil
}

// columnOf returns the position in a part of the column that holds a field, or -1.
func columnOf(shape *usage.Shape, name string) int {
	switch i := shape.Index(name); {
	case i >= 0:
		return firstField + i
	case name == sourceField:
		return usage.SourceColumn
	}
	return -1
}

var typesByKind = map[udr.Kind]*udr.Type{
	udr.KindBool: udr.BoolType, udr.KindInt: udr.IntType, udr.KindFloat: udr.FloatType, udr.KindDecimal: udr.DecimalType,
	udr.KindTime: udr.TimeType, udr.KindDuration: udr.DurationType, udr.KindIP: udr.IPType,
}

// parse returns a vector of one value. No text stands for an absent value, and for an empty string.
func (s *search) parse(column usage.Column, text string) (*vector, error) {
	v := &vector{Column: column, absent: []bool{text == ""}}
	t := typesByKind[column.Kind]
	if text == "" {
		v.addZero()
		return v, nil
	} else if t == nil {
		v.codes = []int32{v.addText([]byte(text))}
		return v, nil
	}
	parser, err := scalar.NewParser(format.ReadOptions{Timezone: s.Timezone})
	if err != nil {
		return nil, err
	}
	value, err := parser.Parse(t, text)
	switch {
	case err != nil:
		return nil, err
	case column.Kind == udr.KindIP:
		v.codes = []int32{v.addText([]byte(value.String()))}
	case column.Kind != udr.KindDecimal:
		v.numbers = []int64{usage.NumberOf(value)}
	case !value.Decimal().Equal(value.Decimal().Trunc(uint8(column.Scale))):
		return nil, fmt.Errorf("%s has more than its %d decimal places", text, column.Scale)
	default:
		v.addDecimal(value.Decimal())
	}
	return v, nil
}

// chooseTimes drops the parts that lie outside the query's span.
func (s *search) chooseTimes() error {
	isTimed := !s.From.IsZero() || !s.To.IsZero()
	for _, part := range s.parts {
		byDate := slices.ContainsFunc(s.By, func(name string) bool { return (name == dayField || name == monthField) && part.Shape.Index(name) < 0 })
		if part.Shape.Time == "" && (isTimed || byDate) {
			return refusal.Invalid("the records of the output %s of %s have no time field; choose others with --output or --workflow, or ask without a time",
				part.Shape.Output, part.Scope.Workflow())
		}
	}
	from, to := s.span()
	s.keepParts(func(p *store.UsagePart) bool { return !isTimed || p.HasTime && p.Latest >= from && p.Earliest < to })
	return nil
}

func (s *search) span() (from, to int64) {
	from, to = math.MinInt64, math.MaxInt64
	if !s.From.IsZero() {
		from = s.From.UnixMicro()
	}
	if !s.To.IsZero() {
		to = s.To.UnixMicro()
	}
	return from, to
}

// choose returns the rows of a block that match, in the memory of an earlier choice.
func (s *search) choose(b *block, rows []int32) ([]int32, error) {
	conditions := s.conditions[b.Shape]
	rows = rows[:0]
	for _, c := range conditions {
		if b.mayHold != nil && !c.value.absent[0] && !b.mayHold(c.column, c.value) {
			return rows, nil
		}
	}
	rows = slices.Grow(rows, b.rows)[:b.rows]
	for i := range rows {
		rows[i] = int32(i)
	}
	for i := 0; i < len(conditions) && len(rows) > 0; i++ {
		v, err := b.asFirstDelivered(conditions[i].column)
		if err != nil {
			return nil, err
		}
		rows = slices.DeleteFunc(rows, func(row int32) bool { return !v.equals(int(row), conditions[i].value) })
	}
	from, to := s.span()
	if len(rows) == 0 || s.From.IsZero() && s.To.IsZero() || !b.LacksTime && b.Earliest >= from && b.Latest < to {
		return rows, nil
	}
	times, err := b.column(usage.TimeColumn)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(rows, func(row int32) bool {
		return times.absent[row] || times.numbers[row] < from || times.numbers[row] >= to
	}), nil
}

func (v *vector) equals(row int, value *vector) bool {
	switch {
	case len(value.codes) > 0 && v.Name == usage.Own[usage.SourceColumn].Name: // which is also known without its folders
		folder, endsSo := bytes.CutSuffix(v.textAt(row), value.text)
		return endsSo && (len(folder) == 0 || folder[len(folder)-1] == '/')
	case len(value.codes) > 0:
		return bytes.Equal(v.textAt(row), value.text)
	case v.isAbsent(row) || value.absent[0]:
		return v.isAbsent(row) == value.absent[0]
	case v.isLong(row):
		return v.decimalAt(row).Equal(value.decimalAt(0))
	}
	return v.numbers[row] == value.numbers[0] && (v.Kind != udr.KindDecimal || v.highs[row] == value.highs[0])
}

// asFirstDelivered returns a column in which each reversal has the value of the record that it takes back.
func (b *block) asFirstDelivered(column int) (*vector, error) {
	v, err := b.column(column)
	if err != nil || !v.IsAmount || !b.Corrects {
		return v, err
	}
	reversed, err := b.reversals()
	restored := *v
	restored.numbers, restored.highs = slices.Clone(v.numbers), slices.Clone(v.highs)
	restored.text, restored.ends = slices.Clip(v.text), slices.Clip(v.ends)
	for row, is := range reversed {
		if is {
			restored.negate(row)
		}
	}
	return &restored, err
}
