package usage

import (
	"context"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/udr"
)

func (k *Keeper) readPage(ctx context.Context, part *store.UsagePart, visit func(*block) error) error {
	data, err := k.Store.UsagePage(ctx, part.Page)
	if err != nil {
		return err
	}
	b, err := decodePage(part, data, func() (string, error) { return k.destinations(ctx, part) })
	if err != nil {
		return err
	}
	return visit(b)
}

// decodePage undoes [usage.Writer].
func decodePage(part *store.UsagePart, data []byte, destinations func() (string, error)) (*block, error) {
	b := &block{rows: part.Rows, columns: columnsOf(part.Shape)}
	in, cells := packed.NewReader(data), make([][]byte, len(b.columns))
	for i := range cells {
		if i != txnColumn && i != toColumn {
			cells[i] = in.Bytes()
		}
	}
	b.read = func(column int, into *vector) error {
		switch column {
		case txnColumn:
			into.numbers = slices.Repeat([]int64{part.Page.TxnID}, b.rows)
			return nil
		case toColumn:
			to, err := destinations()
			into.codes = slices.Repeat([]int32{into.addText([]byte(to))}, b.rows)
			return err
		}
		if len(cells[column]) == 0 {
			return into.imply(b, column)
		}
		return into.decode(cells[column])
	}
	return b, in.Err()
}

// imply fills one of weir's own columns that a page has left out.
func (v *vector) imply(b *block, column int) error {
	switch field := b.Shape.Index(b.Shape.Time); {
	case column == usage.CorrectionColumn:
		v.codes = slices.Repeat([]int32{v.addText(nil)}, b.rows)
	case column == usage.RecordsColumn:
		v.numbers = slices.Repeat([]int64{1}, b.rows)
	case column == usage.TimeColumn && field >= 0:
		times, err := b.column(firstField + field)
		if err != nil {
			return err
		}
		v.numbers = append(v.numbers, times.numbers...)
		v.absent = make([]bool, b.rows)
	}
	return nil
}

func (v *vector) decode(cells []byte) error {
	in, isText := packed.NewReader(cells), v.IsText()
	var last int64
	var code int32
	var text []byte
	if isText {
		code = v.addText(nil)
	}
	for in.More() {
		if v.Optional {
			v.absent = append(v.absent, !in.Bool())
		}
		switch {
		case v.Optional && v.absent[len(v.absent)-1]:
			v.addZero()
		case isText:
			var isNew bool
			if text, isNew = usage.ReadText(&in, text); isNew {
				code = v.addText(text)
			}
			v.codes = append(v.codes, code)
		case v.Kind == udr.KindDecimal:
			v.addDecimal(in.Decimal())
		default:
			last += in.Int()
			v.numbers = append(v.numbers, last)
		}
	}
	return in.Err()
}

// destinations returns where the records of a page went.
func (k *Keeper) destinations(ctx context.Context, part *store.UsagePart) (string, error) {
	var places []string
	for audit, err := range k.Store.Audits(ctx, store.AuditFilter{TxnIDs: []int64{part.Page.TxnID}}) {
		if err != nil {
			return "", err
		}
		for _, output := range audit.Outputs {
			if slices.Contains(part.Shape.Sinks, output.Agent) {
				places = append(places, output.Location)
			}
		}
	}
	return strings.Join(places, "\n"), nil
}

// reversals returns which rows of a block are reversals, or nil if none is.
func (b *block) reversals() ([]bool, error) {
	if !b.Corrects {
		return nil, nil
	}
	corrections, err := b.column(usage.CorrectionColumn)
	if err != nil {
		return nil, err
	}
	reversed := make([]bool, b.rows)
	for row := range reversed {
		kind := corrections.textAt(row)
		reversed[row] = string(kind) == usage.Reversal || string(kind) == usage.Refused
	}
	return reversed, nil
}
