package agent

import (
	"time"

	"github.com/weir/weir/pkg/udr"
)

// Aggregator is a [Consumer] that carries state from batch to batch, under keys of its own.
// It must call [Config.KeepAggregates].
//
// A batch of records only adds partials, so any number of them can run at once. A
// flush, one at a time for each partition of the keys, then folds each key's partials into its state.
type Aggregator interface {
	Consumer
	// Fold is called in a flush for each key that has new partials or is due, in
	// the order of the keys. It routes what has closed. The key's state is gone unless it
	// calls [Aggregates.Keep]. The state under "" is always given, if there is one;
	// each partition has its own.
	Fold(b Batch, group Group) error
}

// Retractor is an [Aggregator] whose records can be rated again.
type Retractor interface {
	// Retract is Consume for a record that is to be taken out again. It too counts as a
	// record of its partial. replacement, unless it is nil, is consumed next.
	Retract(b Batch, r, replacement *udr.Record) error
}

// Group is all that there is under one key.
type Group struct {
	Key string
	// Parts holds the key's state, if it has one, and then its partials, in no set order.
	Parts [][]byte
	// Records is the number that they stand for.
	Records int64
	// Until is the time up to which all input has been read, so that what is due by then
	// may close. It is zero if nothing may.
	Until time.Time
}

// AtOnce is when a state is due that waits for no time, but only for the input at hand.
var AtOnce = time.Unix(0, 0).UTC()

// Aggregates is the state of an [Aggregator]. It changes only when a batch commits.
type Aggregates interface {
	// Aggregate says that the record being consumed will be in a partial of this key.
	Aggregate(key string)
	// AddPartial adds a copy of data under a key. A batch commits only if its partials
	// stand for all the records that it has aggregated. One of no records under "" must be added
	// first: every flush that takes any of the batch's partials is then given that one too.
	AddPartial(key string, records int64, data []byte) error
	// Keep sets the state of a key, in a flush.
	Keep(State)
	// Kept returns the data of a key's state as it is now, or nil. Of the states that several
	// partitions have under "", it takes the one that is due last.
	Kept(key string) ([]byte, error)
	// Inherited returns the time of the latest record that was aggregated before the agent
	// got its present name or settings, in state that it cannot go on with. It is zero if none was.
	Inherited() time.Time
}

// State is what an [Aggregator] keeps under one key.
type State struct {
	// Key is shown to operators, so it should be readable.
	Key string
	// Records is the number that are in it and have not been closed.
	Records int64
	// Due is when it is to be folded again, even with no new partials.
	Due  time.Time
	Data []byte
}
