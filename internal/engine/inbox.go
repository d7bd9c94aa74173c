package engine

import "github.com/weir/weir/pkg/udr"

// inbox is what waits for an agent: records, columns, or bytes and the number of records in them.
type inbox struct {
	records []*udr.Record
	ranks   []int
	columns columns
	// ownsRows means that no other inbox has the selection of the columns, so that it can grow.
	ownsRows bool
	bytes    []byte
	inBytes  int
}

func (in *inbox) hasBytes() bool   { return len(in.bytes) > 0 || in.inBytes > 0 }
func (in *inbox) hasRecords() bool { return len(in.records) > 0 || len(in.columns.Rows) > 0 }

// clear takes away the records, in either form.
func (in *inbox) clear() {
	in.records, in.ranks = in.records[:0], in.ranks[:0]
	in.columns = columns{}
}

// offer adds columns if they are the first to come, or further rows of the same, and reports whether it has.
func (in *inbox) offer(block columns) bool {
	had := in.columns.Rows
	switch {
	case !in.hasRecords():
		in.columns, in.ownsRows = block, false
	case in.columns.Records == block.Records && had[len(had)-1] < block.Rows[0] && &in.columns.Origins[0] == &block.Origins[0]:
		if !in.ownsRows {
			had = append(block.Pool().Scratch(block.Records.Len())[:0], had...)
		}
		in.columns.Rows, in.ownsRows = append(had, block.Rows...), true
		in.columns.areAlone = in.columns.areAlone && block.areAlone
	default:
		return false
	}
	return true
}

// unpack makes records of any columns.
func (in *inbox) unpack() {
	block := in.columns
	in.columns = columns{}
	for _, row := range block.Rows {
		in.records = append(in.records, block.Record(row))
		if len(block.ranks) > 0 {
			in.ranks = append(in.ranks, block.ranks[row])
		}
	}
}
