// Package usage searches and sums what was delivered, and compacts it into Parquet. It is no
// query engine: it filters by equality and by time, and groups. It must not know HTTP.
package usage

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/udr"
)

// Keeper has the usage of all workflows.
type Keeper struct {
	Store interface {
		store.Usage
		store.Documents
		LatestRuns(ctx context.Context) ([]store.Run, error)
		Audits(ctx context.Context, filter store.AuditFilter) iter.Seq2[batch.Audit, error]
	}
	System *system.System
	// Data is the data folder, or empty in a cluster.
	Data string
}

// A part has the columns of a page, then those that its batch's audit gives, and then its shape's.
const (
	txnColumn = usage.PageColumns + iota
	// toColumn holds where the batch's records went, a line each.
	toColumn
	firstField
)

func columnsOf(shape *usage.Shape) []usage.Column {
	own := append(usage.Own[:len(usage.Own):len(usage.Own)],
		usage.Column{Name: usage.OwnPrefix + "txn", Kind: udr.KindInt}, usage.Column{Name: usage.OwnPrefix + "to", Kind: udr.KindString})
	return append(own, shape.Columns...)
}

// block is some rows of a part, whose columns are read when they are first needed.
type block struct {
	*store.UsagePart
	rows    int
	columns []usage.Column
	vectors []*vector
	read    func(column int, into *vector) error
	// mayHold reports false only if no row has a value in a column. It may be nil.
	mayHold func(column int, value *vector) bool
	// readSome is read for the rows from first to before end. It may be nil.
	readSome func(column, first, end int, into *vector) error
	spare    *spares
}

// around returns a block that has some rows of b, and the position in b of its first. b cannot be used after that.
func (b *block) around(rows []int32) (_ *block, first int) {
	if b.readSome == nil {
		return b, 0
	}
	first, end := int(rows[0]), int(rows[len(rows)-1])+1
	read := func(column int, into *vector) error { return b.readSome(column, first, end, into) }
	return &block{UsagePart: b.UsagePart, rows: end - first, columns: b.columns, read: read, spare: b.spare}, first
}

// spares holds the vectors that a reader uses again for each block.
type spares struct{ byColumn []*vector }

func (b *block) column(i int) (*vector, error) {
	if b.vectors == nil {
		b.vectors = make([]*vector, len(b.columns))
	}
	if b.vectors[i] != nil {
		return b.vectors[i], nil
	}
	for len(b.spare.byColumn) <= i {
		b.spare.byColumn = append(b.spare.byColumn, new(vector))
	}
	v := b.spare.byColumn[i]
	v.reset(b.columns[i])
	if err := b.read(i, v); err != nil {
		return nil, fmt.Errorf("%s: %w", b.columns[i].Name, err)
	}
	if v.rows() != b.rows {
		return nil, fmt.Errorf("%s: %w", b.columns[i].Name, errDamaged)
	}
	b.vectors[i] = v
	return v, nil
}

var errDamaged = errors.New("it is damaged")

// eachBlock shows visit the blocks of a part. Each lasts until the next. Its error is
// [store.ErrNotFound] if the part has been compacted meanwhile.
func (k *Keeper) eachBlock(ctx context.Context, part *store.UsagePart, spare *spares, visit func(*block) error) error {
	read, name := k.readFile, part.File.Path
	if part.File.ID == "" {
		read, name = k.readPage, fmt.Sprint("batch ", part.Page.TxnID)
	}
	err := read(ctx, part, func(b *block) error {
		b.UsagePart, b.spare = part, spare
		if err := context.Cause(ctx); err != nil {
			return err
		}
		return visit(b)
	})
	if err != nil && !errors.Is(err, errEnough) {
		return fmt.Errorf("read the usage of %s: %w", name, err)
	}
	return err
}

// errEnough ends a visit early.
var errEnough = errors.New("no more rows are needed")

// maxTries is how often a search begins again, since a compaction has replaced what it was to read.
const maxTries = 4

func again[T any](search func() (T, error)) (found T, err error) {
	for range maxTries {
		if found, err = search(); !errors.Is(err, store.ErrNotFound) {
			return found, err
		}
	}
	return found, errors.New(strings.Replace(err.Error(), store.ErrNotFound.Error(), "it is gone", 1))
}
