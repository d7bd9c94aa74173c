package usage

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/record/standin"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/udr"
)

// SearchFile returns how many rows of a file hold an identifier, and the batches that those are of.
func (k *Keeper) SearchFile(ctx context.Context, file store.UsagePart, r *standin.Replacer) (rows int, txnIDs []int64, _ error) {
	batches := map[int64]bool{}
	err := k.eachBlock(ctx, &file, new(spares), func(b *block) error {
		changed, err := b.replace(r)
		if err != nil || len(changed) == 0 {
			return err
		}
		txns, err := b.column(txnColumn)
		if err != nil {
			return err
		}
		for row := range changed {
			batches[txns.numbers[row]] = true
		}
		rows += len(changed)
		return nil
	})
	return rows, slices.Sorted(maps.Keys(batches)), err
}

// ReplaceFile puts a copy with the stand-in in a file's place. The next sweep removes the file.
func (k *Keeper) ReplaceFile(ctx context.Context, file store.UsagePart, r *standin.Replacer) error {
	copied := round{old: []store.UsagePart{file}, drafts: map[fileKey]*draft{}}
	err := k.eachBlock(ctx, &file, new(spares), func(b *block) error {
		if _, err := b.replace(r); err != nil {
			return err
		}
		return copied.add(b)
	})
	if err != nil {
		return err
	}
	if err := k.commit(ctx, copied); err != nil {
		return fmt.Errorf("write the usage of %s again: %w", file.File.Path, err)
	}
	return nil
}

// Sweep removes the files that have been replaced, or were never finished.
func (k *Keeper) Sweep(ctx context.Context) error { return k.sweep(ctx) }

// replace gives a block's vectors the stand-in, and returns the rows that have changed.
func (b *block) replace(r *standin.Replacer) (map[int]bool, error) {
	changed := map[int]bool{}
	for i, column := range b.columns {
		if !column.IsText() && (column.Kind != udr.KindInt || i < firstField) {
			continue
		}
		v, err := b.column(i)
		if err != nil {
			return nil, err
		}
		v.replaceTexts(r, changed)
		for row, number := range v.numbers {
			v.numbers[row] = r.Number(column.Name, number)
			if v.numbers[row] != number {
				changed[row] = true
			}
		}
	}
	return changed, nil
}

func (v *vector) replaceTexts(r *standin.Replacer, changed map[int]bool) {
	if !r.MayBeInField(v.text) {
		return
	}
	holds := make([]bool, len(v.ends))
	for code := range holds {
		holds[code] = r.Field(v.Kind, v.textOf(int32(code)))
	}
	for row, code := range v.codes {
		if holds[code] {
			changed[row] = true
		}
	}
}
