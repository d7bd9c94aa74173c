package column

import (
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Rows selects some of a block, in order.
type Rows []int32

// Block is some records of one type. A record that is made from another has its row, in a vector of its own.
type Block struct {
	Records *Vector
	Rows    Rows
	// Origins is by row.
	Origins []udr.Origin
}

// Pool returns the one that the block's memory is from.
func (b *Block) Pool() *Pool { return b.Records.pool }

// Wrap returns a block of records that exist as such, unless one has more to it than columns hold.
func (p *Pool) Wrap(records []*udr.Record) (_ Block, fit bool) {
	t := records[0].Type()
	for _, r := range records {
		if r.Type() != t || !fitsColumns(r) {
			return Block{}, false
		}
	}
	b := Block{Records: p.Vector(t, len(records)), Rows: p.All(len(records)), Origins: p.Origins(len(records))}
	for row, r := range records {
		b.Records.Values[row] = udr.RecordValue(r)
		b.Origins[row] = r.Origin
	}
	return b, true
}

// Record returns a row as a sealed record.
func (b *Block) Record(row int32) *udr.Record {
	v := b.Records
	if v.Values != nil && v.Values[row].Record().Origin.Source != "" {
		return v.Values[row].Record()
	}
	r := v.newRecord(row)
	r.Origin = b.Origins[row]
	r.Seal()
	return r
}

// Reader is an [agent.RecordReader] that can read many records at once.
type Reader interface {
	// ReadColumns consumes up to limit records that are written as programs write them and have no fault. It
	// stops before any other, which is for Read. It sets the line and the offset of each origin.
	ReadColumns(pool *Pool, limit int) Block
}

// Encoder is an [agent.Encoder] that can write many records at once.
type Encoder interface {
	// AppendColumns adds all the records of a block, or else reports that one of them is for Append.
	AppendColumns(dst []byte, b Block) (_ []byte, appended bool)
}

// Consumer is an [agent.Consumer] that can take a block at once.
type Consumer interface {
	// TakesColumns reports whether it is worth making a block for it now.
	TakesColumns(b agent.Batch) bool
	// ConsumeColumns says what becomes of each row, or else does nothing and reports that it has not taken the block.
	ConsumeColumns(b Batch, in Block, out *Result) (taken bool, _ error)
}

// Batch is what a [Consumer] sees of it.
type Batch interface {
	agent.Batch
	// ClaimRows is ClaimKeys for a claim on each row of a block. The claims name no record.
	ClaimRows(b Block, claims []agent.KeyClaim) error
}

// Outcome is what becomes of a row.
type Outcome uint8

// The outcomes.
const (
	Filtered Outcome = iota
	// Alone means that Consume is given the row as a record, in its turn.
	Alone
	Duplicate
	// firstRouted is that of a row which takes the first route.
	firstRouted
)

// MaxRoutes is how many an [Outcome] can tell apart.
const MaxRoutes = 256 - int(firstRouted)

// Routed returns the outcome of a row that goes on along a route.
func Routed(route agent.Route) Outcome { return firstRouted + Outcome(route) }

// Result is what a [Consumer] has made of a block.
type Result struct {
	// Outcomes is by row, and all are Filtered at first.
	Outcomes []Outcome
	// Routed holds, by route, the records of the rows that take it.
	Routed []*Vector
	// Written, unless it is nil, is all the rows as bytes for the main route. They then need no outcomes.
	Written []byte
}

// Result returns one that says nothing yet.
func (b *Block) Result(routes int) Result {
	return Result{Outcomes: b.Pool().outcomes.take(b.Records.size), Routed: b.Pool().fields.take(routes)}
}

// Having returns those of some rows that have an outcome.
func (o *Result) Having(outcome Outcome, rows Rows, pool *Pool) Rows {
	chosen, count := pool.Scratch(len(rows)), 0
	for _, row := range rows {
		chosen[count] = row
		count += int(Bit(o.Outcomes[row] == outcome)) // a branch on it would be hard to predict
	}
	return chosen[:count]
}
