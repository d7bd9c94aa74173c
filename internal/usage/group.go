package usage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/pkg/udr"
)

// classes divides the chosen rows of a block by the value of one field.
type classes struct {
	// ids holds that of each row, and is nil if there is only one class.
	ids   []int32
	count int
	// label returns a class's value as JSON.
	label func(id int32) string
}

func oneClass(label string) classes {
	return classes{count: 1, label: func(int32) string { return label }}
}

func (s *search) classify(b *block, rows []int32, field string, ids []int32) (classes, error) {
	switch column := columnOf(b.Shape, field); {
	case column >= 0:
		v, err := b.asFirstDelivered(column)
		if err != nil {
			return classes{}, err
		}
		return v.classify(rows, ids), nil
	case field == workflowField:
		return oneClass(string(appendString(nil, b.Scope.Workflow()))), nil
	case field == outputField:
		return oneClass(string(appendString(nil, b.Shape.Output))), nil
	case field == dayField:
		return s.classifyByDate(b, rows, time.DateOnly, ids)
	case field == monthField:
		return s.classifyByDate(b, rows, "2006-01", ids)
	}
	return oneClass("null"), nil
}

// labelFormat gives the values of a field one label each, even if its type has changed.
type labelFormat struct{ trimsZeros, quotes bool }

func (s *search) labelFormatOf(field string) (common labelFormat) {
	var first *usage.Column
	for shape := range s.conditions {
		i := shape.Index(field)
		if i < 0 {
			continue
		}
		column := &shape.Columns[i]
		first = cmp.Or(first, column)
		common.trimsZeros = common.trimsZeros || column.Kind != first.Kind || column.Scale != first.Scale
		common.quotes = common.quotes || column.IsText()
	}
	return common
}

func (c classes) formatted(common labelFormat) classes {
	own := c.label
	c.label = func(id int32) string {
		label := own(id)
		if label == "null" || strings.HasPrefix(label, `"`) {
			return label
		}
		if common.trimsZeros && strings.Contains(label, ".") && !strings.Contains(label, "e") {
			label = strings.TrimSuffix(strings.TrimRight(label, "0"), ".")
		}
		if common.quotes {
			return `"` + label + `"`
		}
		return label
	}
	return c
}

func (v *vector) classify(rows, ids []int32) classes {
	if v.IsText() && !slices.Contains(v.absent, true) {
		for _, row := range rows {
			ids = append(ids, v.codes[row])
		}
		return classes{ids, len(v.ends), func(id int32) string { return string(appendString(nil, string(v.textOf(id)))) }}
	}
	type value struct {
		low, high int64
		absent    bool
	}
	known := map[value]int32{}
	var examples []int32
	for _, row := range rows {
		own := value{absent: v.isAbsent(int(row))}
		switch {
		case v.IsText():
			own.low = int64(v.codes[row])
		case v.Kind == udr.KindDecimal:
			own.high = v.highs[row]
			fallthrough
		default:
			own.low = v.numbers[row]
		}
		id, isKnown := known[own]
		if !isKnown {
			id = int32(len(examples))
			known[own] = id
			examples = append(examples, row)
		}
		ids = append(ids, id)
	}
	return classes{ids, len(examples), func(id int32) string { return string(v.appendJSON(nil, int(examples[id]))) }}
}

// quarter is a step within which no zone's date changes.
const quarter = int64(15 * time.Minute / time.Microsecond)

func (s *search) classifyByDate(b *block, rows []int32, layout string, ids []int32) (classes, error) {
	dateOf := func(micros int64) string { return `"` + time.UnixMicro(micros).In(s.zone).Format(layout) + `"` }
	if !b.LacksTime && dateOf(b.Earliest) == dateOf(b.Latest) {
		return oneClass(dateOf(b.Earliest)), nil
	}
	times, err := b.column(usage.TimeColumn)
	if err != nil {
		return classes{}, err
	}
	labels, byQuarter := []string{"null"}, map[int64]int32{}
	for _, row := range rows {
		start := times.numbers[row] - (times.numbers[row]%quarter+quarter)%quarter
		id, isKnown := byQuarter[start]
		switch {
		case times.absent[row]:
			id = 0
		case !isKnown:
			date := dateOf(start)
			if id = int32(slices.Index(labels, date)); id < 0 {
				id, labels = int32(len(labels)), append(labels, date)
			}
			byQuarter[start] = id
		}
		ids = append(ids, id)
	}
	return classes{ids, len(labels), func(id int32) string { return labels[id] }}, nil
}

// and divides the rows by a further field, in place.
func (c classes) and(other classes) classes {
	label := func(a, b int32) string { return c.label(a) + labelSeparator + other.label(b) }
	switch {
	case other.ids == nil:
		return classes{c.ids, c.count, func(id int32) string { return label(id, 0) }}
	case c.ids == nil:
		return classes{other.ids, other.count, func(id int32) string { return label(0, id) }}
	}
	known := map[[2]int32]int32{}
	var pairs [][2]int32
	for i, id := range c.ids {
		pair := [2]int32{id, other.ids[i]}
		joint, isKnown := known[pair]
		if !isKnown {
			joint = int32(len(pairs))
			known[pair] = joint
			pairs = append(pairs, pair)
		}
		c.ids[i] = joint
	}
	return classes{c.ids, len(pairs), func(id int32) string { return label(pairs[id][0], pairs[id][1]) }}
}

// labelSeparator is in no JSON value.
const labelSeparator = "\n"
