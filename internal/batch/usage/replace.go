package usage

import (
	"slices"

	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/internal/record/standin"
	"github.com/weir/weir/pkg/udr"
)

// Replace returns the data of a page with a stand-in for an identifier, and how many of its rows held that.
func Replace(shape *Shape, data []byte, r *standin.Replacer) (_ []byte, rows int, _ error) {
	in := packed.NewReader(data)
	changed := map[int]bool{}
	var replaced packed.Writer
	for i, column := range slices.Concat(Own[:], shape.Columns) {
		cells := in.Bytes()
		var err error
		switch {
		case column.IsText():
			cells, err = replaceTexts(column, cells, r, changed)
		case column.Kind == udr.KindInt && i >= PageColumns:
			cells, err = replaceNumbers(column, cells, r, changed)
		}
		if err != nil {
			return nil, 0, err
		}
		replaced.Bytes(cells)
	}
	return replaced, len(changed), in.Err()
}

func replaceTexts(column Column, stored []byte, r *standin.Replacer, changed map[int]bool) ([]byte, error) {
	in := packed.NewReader(stored)
	var out cells
	var text, replaced []byte
	var isNew, holds bool
	for row := 0; in.More(); row++ {
		if column.Optional && !in.Bool() {
			out.add(&column, udr.Value{})
			continue
		}
		if text, isNew = ReadText(&in, text); isNew {
			replaced = append(replaced[:0], text...)
			holds = r.Field(column.Kind, replaced)
		}
		if holds {
			changed[row] = true
		}
		if column.Optional {
			out.Writer = append(out.Writer, present)
		}
		out.addText(string(replaced))
	}
	return out.Writer, in.Err()
}

func replaceNumbers(column Column, stored []byte, r *standin.Replacer, changed map[int]bool) ([]byte, error) {
	in := packed.NewReader(stored)
	var out cells
	var number int64
	for row := 0; in.More(); row++ {
		var v udr.Value
		if !column.Optional || in.Bool() {
			number += in.Int()
			replaced := r.Number(column.Name, number)
			if replaced != number {
				changed[row] = true
			}
			v = udr.IntValue(replaced)
		}
		out.add(&column, v)
	}
	return out.Writer, in.Err()
}
