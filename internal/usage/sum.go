package usage

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math/big"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

const (
	// maxGroups bounds the memory of an answer.
	maxGroups = 500_000
	// maxReaders bounds that of the blocks at work.
	maxReaders   = 8
	recordsField = "records"
)

// adder adds up the blocks of one reader.
type adder struct {
	*search
	// formats holds one for each field that is grouped by.
	formats []labelFormat
	groups  map[string]int32
	records []int64
	// sums holds one for each group, by the sum's position in the query and its places.
	sums map[[2]int][]wide
	// longSums holds those of the decimals that are [long], by the sum's position and the group.
	longSums map[[2]int]udr.Decimal

	spare spares
	rows  []int32
	ids   [][]int32
	own   []int32
}

func (k *Keeper) sum(ctx context.Context, s *search) (client.UsagePage, error) {
	if err := s.checkSums(); err != nil {
		return client.UsagePage{}, err
	}
	var formats []labelFormat
	for _, field := range s.By {
		formats = append(formats, s.labelFormatOf(field))
	}
	adders := make([]*adder, min(runtime.GOMAXPROCS(0), maxReaders))
	var taken atomic.Int64
	readers, reading := errgroup.WithContext(ctx)
	for i := range adders {
		a := &adder{
			search: s, formats: formats, ids: make([][]int32, len(s.By)),
			groups: map[string]int32{}, sums: map[[2]int][]wide{}, longSums: map[[2]int]udr.Decimal{},
		}
		adders[i] = a
		readers.Go(func() (err error) {
			for next := taken.Add(1); err == nil && next <= int64(len(s.parts)); next = taken.Add(1) {
				err = k.eachBlock(reading, &s.parts[next-1], &a.spare, a.add)
			}
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return client.UsagePage{}, err
	}
	return s.describeGroups(adders), nil
}

func (s *search) checkSums() error {
	for _, name := range s.Sum {
		if slices.Contains(s.By, name) {
			return refusal.Invalid("%s cannot be both grouped by and summed", name)
		}
		isOwn := len(s.parts) == 0
		for _, part := range s.parts {
			i := part.Shape.Index(name)
			if i >= 0 && !slices.Contains(usage.Summable, part.Shape.Columns[i].Kind) {
				return refusal.Invalid("%s is %s, but only an int, a decimal or a duration adds up exactly", name, part.Shape.Columns[i].Kind)
			}
			isOwn = isOwn || i >= 0 || !slices.Contains(addedFields, name)
		}
		if !isOwn {
			return refusal.Invalid("%s is no number, and only for --by", name)
		}
	}
	return nil
}

func (a *adder) add(b *block) (err error) {
	if a.rows, err = a.choose(b, a.rows); err != nil || len(a.rows) == 0 {
		return err
	}
	if err := a.findGroups(b); err != nil {
		return err
	}
	if err := a.count(b); err != nil {
		return err
	}
	reversed, err := b.reversals()
	for i := 0; err == nil && i < len(a.Sum); i++ {
		if column := b.Shape.Index(a.Sum[i]); column >= 0 {
			err = a.addUp(b, i, firstField+column, reversed)
		}
	}
	return err
}

// findGroups leaves in own the group of each chosen row.
func (a *adder) findGroups(b *block) error {
	all := oneClass("")
	for i, field := range a.By {
		by, err := a.classify(b, a.rows, field, a.ids[i][:0])
		if err != nil {
			return err
		}
		if by.ids != nil {
			a.ids[i] = by.ids
		}
		all = all.and(by.formatted(a.formats[i]))
	}
	a.own = slices.Grow(a.own[:0], len(a.rows))[:len(a.rows)]
	groups := slices.Repeat([]int32{-1}, all.count)
	for i := range a.own {
		var id int32
		if all.ids != nil {
			id = all.ids[i]
		}
		if groups[id] < 0 {
			groups[id] = a.groupOf(all.label(id))
		}
		a.own[i] = groups[id]
	}
	if len(a.groups) > maxGroups {
		return refusal.Invalid("there are over %d groups; choose fewer records, or read the Parquet files with another tool", maxGroups)
	}
	return nil
}

func (a *adder) groupOf(label string) int32 {
	group, isKnown := a.groups[label]
	if !isKnown {
		group = int32(len(a.records))
		a.groups[label] = group
		a.records = append(a.records, 0)
	}
	return group
}

func (a *adder) count(b *block) error {
	if !b.Corrects {
		for _, group := range a.own {
			a.records[group]++
		}
		return nil
	}
	weights, err := b.column(usage.RecordsColumn)
	for i := 0; err == nil && i < len(a.own); i++ {
		a.records[a.own[i]] += weights.numbers[a.rows[i]]
	}
	return err
}

func (a *adder) addUp(b *block, position, column int, reversed []bool) error {
	v, err := b.column(column)
	if err != nil {
		return err
	}
	if !v.IsAmount { // so a reversal has it as its record had
		for row, is := range reversed {
			if is {
				v.negate(row)
			}
		}
	}
	key := [2]int{position, placesOf(v.Column)}
	sums := append(a.sums[key], make([]wide, len(a.records)-len(a.sums[key]))...)
	a.sums[key] = sums
	for i, row := range a.rows {
		low := v.numbers[row]
		high := low >> 63
		if v.Kind == udr.KindDecimal {
			high = v.highs[row]
		}
		if high == long {
			of := [2]int{position, int(a.own[i])}
			a.longSums[of] = a.longSums[of].Add(v.decimalAt(int(row)))
			continue
		}
		sums[a.own[i]].add(low, high)
	}
	return nil
}

// placesOf makes seconds of a duration.
func placesOf(c usage.Column) int {
	if c.Kind == udr.KindDuration {
		return 9
	}
	return c.Scale
}

// total is a group's, over all readers. Its sums have the most places that there can be.
type total struct {
	records int64
	sums    []big.Int
}

func (s *search) describeGroups(adders []*adder) client.UsagePage {
	totals := map[string]*total{}
	if len(s.By) == 0 {
		totals[""] = &total{sums: make([]big.Int, len(s.Sum))}
	}
	for _, a := range adders {
		a.addTo(totals)
	}
	page := client.UsagePage{Fields: slices.Concat(s.By, s.Sum), Items: []json.RawMessage{}}
	counted := recordsField
	for slices.Contains(page.Fields, counted) {
		counted = usage.OwnPrefix + counted
	}
	page.Fields = append(page.Fields, counted)
	places := s.placesShown()
	for _, label := range slices.SortedFunc(maps.Keys(totals), compareLabels) {
		t, values := totals[label], strings.Split(label, labelSeparator)[1:]
		// All its records have been taken back.
		if len(s.By) > 0 && t.records == 0 && !slices.ContainsFunc(t.sums, func(sum big.Int) bool { return sum.Sign() != 0 }) {
			continue
		}
		for i := range t.sums {
			values = append(values, formatSum(&t.sums[i], places[i]))
		}
		item := []byte{'{'}
		for i, value := range append(values, strconv.FormatInt(t.records, 10)) {
			item = append(append(append(appendString(item, page.Fields[i]), ':'), value...), ',')
		}
		item[len(item)-1] = '}'
		page.Items = append(page.Items, item)
	}
	return page
}

func (a *adder) addTo(totals map[string]*total) {
	factors := map[[2]int]*big.Int{}
	for key := range a.sums {
		factors[key] = new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(udr.MaxScale-key[1])), nil)
	}
	for label, group := range a.groups {
		if totals[label] == nil {
			totals[label] = &total{sums: make([]big.Int, len(a.Sum))}
		}
		t := totals[label]
		t.records += a.records[group]
		for key, sums := range a.sums {
			if int(group) < len(sums) {
				term := sums[group].toBig()
				t.sums[key[0]].Add(&t.sums[key[0]], term.Mul(term, factors[key]))
			}
		}
		for i := range t.sums {
			if sum, has := a.longSums[[2]int{i, int(group)}]; has {
				term, _ := new(big.Int).SetString(strings.Replace(sum.StringFixed(udr.MaxScale), ".", "", 1), 10)
				t.sums[i].Add(&t.sums[i], term)
			}
		}
	}
}

// placesShown returns how many each sum has even if they are zeros.
func (s *search) placesShown() []int {
	places := make([]int, len(s.Sum))
	for shape := range s.conditions {
		for i, name := range s.Sum {
			if column := shape.Index(name); column >= 0 && shape.Columns[column].Fixed {
				places[i] = max(places[i], shape.Columns[column].Scale)
			}
		}
	}
	return places
}

func formatSum(sum *big.Int, places int) string {
	digits, sign := new(big.Int).Abs(sum).String(), ""
	if sum.Sign() < 0 {
		sign = "-"
	}
	digits = strings.Repeat("0", max(udr.MaxScale+1-len(digits), 0)) + digits
	point := len(digits) - udr.MaxScale
	fraction := digits[point:][:max(len(strings.TrimRight(digits[point:], "0")), places)]
	return strings.TrimSuffix(sign+digits[:point]+"."+fraction, ".")
}

// compareLabels puts numbers in their own order, and all else in that of its text.
func compareLabels(a, b string) int {
	for a != "" && b != "" {
		var x, y string
		x, a, _ = strings.Cut(a, labelSeparator)
		y, b, _ = strings.Cut(b, labelSeparator)
		if x == y {
			continue
		}
		if x[0] != '"' && y[0] != '"' {
			m, _ := strconv.ParseFloat(x, 64) // null and the truth values count as zero
			n, _ := strconv.ParseFloat(y, 64)
			return cmp.Or(cmp.Compare(m, n), strings.Compare(x, y))
		}
		return strings.Compare(x, y)
	}
	return 0
}
