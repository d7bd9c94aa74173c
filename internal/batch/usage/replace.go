package usage

import (
	"bytes"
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
	if !r.MayBeIn(stored) {
		return stored, nil
	}
	stored = bytes.Clone(stored)
	in := packed.NewReader(stored)
	holds := false
	for row := 0; in.More(); row++ {
		if column.Optional && !in.Bool() {
			continue
		}
		if size := in.Int(); size > 0 {
			holds = r.Bytes(in.Next(size - 1))
		}
		if holds {
			changed[row] = true
		}
	}
	return stored, in.Err()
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
