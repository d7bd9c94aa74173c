package erase

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/store"
)

// findIdentifying takes those of all workflows, between which records move.
func (e *erasure) findIdentifying(ctx context.Context) error {
	all, err := store.PersonalByScope.Read(ctx, e.Store)
	for _, personal := range all {
		maps.Copy(e.replacer.Identifying, personal.Fields)
		for _, name := range personal.Keys {
			e.replacer.Identifying[name] = true
		}
	}
	return err
}

// findAmounts learns their names from the usage, since a stored record does not say which of its fields they are.
func (e *erasure) findAmounts(ctx context.Context) error {
	parts, err := e.Store.UsageParts(ctx, store.Place{})
	for _, part := range parts {
		for _, column := range part.Shape.Columns {
			if column.IsAmount {
				e.replacer.Amounts[column.Name[strings.LastIndexByte(column.Name, '.')+1:]] = true
			}
		}
	}
	return err
}

func (e *erasure) eraseUsage(ctx context.Context) error {
	parts, err := e.Store.UsageParts(ctx, store.Place{})
	if err != nil {
		return err
	}
	for _, part := range parts {
		erasePart := e.eraseUsageFile
		if part.File.ID == "" {
			erasePart = e.eraseUsagePage
		}
		rows, err := erasePart(ctx, part)
		switch {
		case errors.Is(err, store.ErrNotFound):
			if err := e.noteGone(ctx, part); err != nil {
				return err
			}
		case err != nil:
			return err
		default:
			e.count(usageRows, rows)
		}
	}
	if e.dry {
		return nil
	}
	return e.Usage.Sweep(ctx)
}

// noteGone has another pass look for the rows of a part that a compaction has taken. One that is still listed may only have been moved away.
func (e *erasure) noteGone(ctx context.Context, gone store.UsagePart) error {
	if e.unsure && !e.dry { // the next pass comes here again if it is lost
		return nil
	}
	parts, err := e.Store.UsageParts(ctx, store.PlaceOf(gone.Scope))
	if slices.ContainsFunc(parts, func(part store.UsagePart) bool { return part.Page == gone.Page && part.File == gone.File }) {
		e.leave("the file %s of the usage is gone, so it was not searched", gone.File.Path)
	} else {
		e.unsure = true
	}
	return err
}

func (e *erasure) eraseUsagePage(ctx context.Context, page store.UsagePart) (rows int, _ error) {
	data, err := e.Store.UsagePage(ctx, page.Page)
	if err != nil {
		return 0, err
	}
	data, rows, err = usage.Replace(page.Shape, data, e.replacer)
	if err != nil || rows == 0 || e.dry {
		return rows, err
	}
	if err := e.noteBatches(ctx, page.Page.TxnID); err != nil {
		return 0, err
	}
	return rows, e.Store.ReplaceUsagePage(ctx, page.Page, data)
}

func (e *erasure) eraseUsageFile(ctx context.Context, file store.UsagePart) (rows int, _ error) {
	rows, txnIDs, err := e.Usage.SearchFile(ctx, file, e.replacer)
	if err != nil || rows == 0 || e.dry {
		return rows, err
	}
	e.unsure = true // a compaction may undo the reservation, and leave the file listed
	if err := e.noteBatches(ctx, txnIDs...); err != nil {
		return 0, err
	}
	return rows, e.Usage.ReplaceFile(ctx, file, e.replacer)
}
