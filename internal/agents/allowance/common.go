package allowance

import (
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/pkg/agent"
)

// lastCall is how long use outlasts the horizon, for the batches that had read an earlier one.
const lastCall = 24 * time.Hour

// common is the state that the accounts of a partition share.
type common struct {
	// since is when its first flush was. For as long as the agent remembers, a backlog of any age is taken.
	since time.Time
	// horizon is the time before which a record is too old, and forgettable that up to which windows may be forgotten.
	horizon, forgettable time.Time
	grants               grantHistory
	// types holds the head of each type that its records have had.
	types map[textID][]byte
	// sources holds the name that each batch has announced. They are not kept.
	sources map[textID]string
}

// encode returns the state or, with the source of a batch, that batch's partial.
func (c common) encode(source string) []byte {
	var w packed.Writer
	w.Int(int64(accountMark))
	w.Time(c.since, time.Time{})
	w.Time(c.horizon, time.Time{})
	c.grants.write(&w)
	w.Bytes([]byte(source))
	for _, id := range slices.Sorted(maps.Keys(c.types)) {
		stored{id, c.types[id]}.write(&w)
	}
	return w
}

// read takes in a state or a batch's partial. It passes over nil, and the state of an aggregate that had the agent's name.
func (c *common) read(data []byte) error {
	if data == nil || !isAccount(data) {
		return nil
	}
	in := packed.NewReader(data)
	in.Int()
	c.since = latest(c.since, in.Time(time.Time{}))
	c.horizon = latest(c.horizon, in.Time(time.Time{}))
	c.grants = c.grants.with(readGrantChanges(&in)...)
	if c.types == nil {
		c.types = map[textID][]byte{}
		c.sources = map[textID]string{}
	}
	source := in.Bytes()
	c.sources[idOf(source)] = string(source)
	for in.More() {
		head := readStored(&in)
		c.types[head.typeID] = head.values
	}
	return in.Err()
}

func (a *allowance) foldCommon(b agent.Batch, parts [][]byte) error {
	c := &a.common
	for _, part := range parts {
		if err := c.read(part); err != nil {
			return err
		}
	}
	if c.since.IsZero() {
		c.since = b.Now()
	}
	c.forgettable = c.horizon.Add(-lastCall)
	if passed := b.Now().Add(-a.settings.Remember); passed.After(c.since) {
		c.horizon = latest(c.horizon, passed)
	}
	// Of several partitions, the state that is due last is the one that batches of records read.
	due := latest(c.horizon, latest(c.since, c.grants.changed()).Add(-a.settings.Remember)).AddDate(1000, 0, 0)
	b.Keep(agent.State{Due: due, Data: c.encode("")})
	return nil
}

func latest(a, b time.Time) time.Time {
	if a.Before(b) {
		return b
	}
	return a
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
