// Package parquetrows turns the rows of a Parquet file into JSON Lines, which gives each an offset
// of its own. Such offsets are stored, so the text of a row never changes. It knows nothing of weir's types.
package parquetrows

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/weir/weir/internal/record/parquettype"
)

// Magic starts and ends a Parquet file.
const Magic = "PAR1"

const maxFooterSize = 16 << 20

// Open returns the lines of a file. It holds about one page of each column at a time.
func Open(content io.ReaderAt, size int64) (_ *Reader, err error) {
	defer survive(&err)
	if err := checkFooter(content, size); err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(content, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	r := &Reader{content: content, file: file}
	leaves := 0
	if r.root, err = newNode(file.Root(), &leaves); err != nil {
		return nil, err
	}
	r.assembler.leaves = make([][]parquet.Value, leaves)
	return r, nil
}

// survive is needed since the library trusts what it reads.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("its parts do not fit together (%v)", cause)
	}
}

func checkFooter(content io.ReaderAt, size int64) error {
	end := make([]byte, 8)
	if _, err := content.ReadAt(end, size-int64(len(end))); err != nil || string(end[4:]) != Magic {
		return errors.New(`it does not end in "PAR1"`)
	}
	if footer := binary.LittleEndian.Uint32(end); footer > maxFooterSize {
		return fmt.Errorf("its footer claims %d bytes, and the limit is %d MiB", footer, maxFooterSize>>20)
	}
	return nil
}

// Reader reads the lines of a file.
type Reader struct {
	content   io.ReaderAt
	file      *parquet.File
	root      *node
	assembler assembler

	// groups counts those that were begun, and left the rows that the last still owes.
	groups int
	left   int64
	total  int64
	rows   parquet.Rows
	row    [1]parquet.Row
	ready  []byte
}

// Columns returns what the lines do not show.
func (r *Reader) Columns() *parquettype.Column {
	return cmp.Or(r.root.describe(), new(parquettype.Column))
}

func (r *Reader) Read(p []byte) (_ int, err error) {
	defer survive(&err)
	for len(r.ready) == 0 {
		if r.rows == nil && r.groups == len(r.file.RowGroups()) {
			return 0, r.end()
		}
		if err := r.advance(); err != nil {
			return 0, fmt.Errorf("row group %d: %w", r.groups, err)
		}
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

func (r *Reader) end() error {
	if r.total != r.file.NumRows() {
		return fmt.Errorf("it has %d rows, but its footer says %d", r.total, r.file.NumRows())
	}
	return io.EOF
}

func (r *Reader) advance() error {
	if r.rows == nil {
		return r.beginGroup()
	}
	n, err := r.rows.ReadRows(r.row[:])
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case (n == 0) != (r.left == 0):
		return errors.New("its pages do not have as many rows as the footer says")
	case n == 0:
		err = r.rows.Close()
		r.rows = nil
		return err
	}
	r.left--
	r.total++
	r.ready, err = r.assembler.line(r.root, r.row[0])
	return err
}

func (r *Reader) beginGroup() error {
	group := r.file.RowGroups()[r.groups]
	chunks := r.file.Metadata().RowGroups[r.groups].Columns
	r.groups++
	r.left = group.NumRows()
	if r.left == 0 {
		return nil
	}
	if err := checkPages(r.content, chunks); err != nil {
		return err
	}
	r.rows = group.Rows()
	return nil
}
