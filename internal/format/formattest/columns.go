package formattest

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// columnsFirst reads all that it can as columns.
type columnsFirst struct {
	agent.RecordReader
	limit   int
	pool    column.Pool
	waiting []*udr.Record
	// inColumns counts the records that have been read so.
	inColumns int
}

func (r *columnsFirst) Read(records agent.Allocator) (*udr.Record, error) {
	if len(r.waiting) == 0 {
		r.readColumns()
	}
	if len(r.waiting) == 0 {
		return r.RecordReader.Read(records)
	}
	first := r.waiting[0]
	r.waiting = r.waiting[1:]
	return first, nil
}

func (r *columnsFirst) readColumns() {
	r.pool.Reset()
	block := r.RecordReader.(column.Reader).ReadColumns(&r.pool, r.limit)
	for _, row := range block.Rows {
		// The first row is made of single cells, and the others of whole columns.
		for i := 0; row == 1 && i < len(block.Records.Type.Fields()); i++ {
			block.Records.Field(i)
		}
		r.waiting = append(r.waiting, block.Record(row).Clone())
		r.inColumns++
	}
}

// CompareColumns checks that a source gives the same, and leaves its reader in the same state, whether or not it is read
// as columns. It returns how many of its records were.
func CompareColumns(d agent.Decoder, source string) (inColumns int, _ error) {
	plain := open(d, source)
	if _, can := plain.(column.Reader); !can {
		return 0, nil
	}
	want := drain(plain)
	same := func(a, b Outcome) bool {
		sameOrigin := a.Record == nil || b.Record == nil || a.Record.Origin == b.Record.Origin
		return sameOrigin && a.String() == b.String() && a.Bytes == b.Bytes && slices.Equal(a.Resume, b.Resume)
	}
	for _, limit := range []int{2, 24} {
		reader := &columnsFirst{RecordReader: open(d, source), limit: limit}
		if got := drain(reader); !slices.EqualFunc(got, want, same) {
			return 0, fmt.Errorf("%q gives:\n%s\nbut as columns:\n%s", source, describe(want), describe(got))
		}
		if got, want := reader.Resume(), plain.Resume(); !slices.Equal(got, want) {
			return 0, fmt.Errorf("%q leaves the state %s, but as columns %s", source, want, got)
		}
		inColumns = reader.inColumns
	}
	return inColumns, nil
}
