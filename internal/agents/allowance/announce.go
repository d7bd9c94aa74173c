package allowance

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// historyAge is how long batches go by the history of the grant that an earlier one has read.
const historyAge = time.Minute

// announcement is what the batch at work has told each partition that it gives a record.
type announcement struct {
	// source is that of its first record. sourceID is 0 until it has had one.
	source   string
	sourceID textID
	// from is the time after which it has said that its grant holds.
	from time.Time
}

// announce comes before each record's move. A correction says that the grant holds from its earliest window on.
func (a *allowance) announce(b agent.Batch, kind moveKind, r *udr.Record) error {
	told := &a.announced
	isFixed := a.grant.function == ""
	from := b.Now()
	if kind != arrival && isFixed {
		span, err := a.spanAt(b, a.keyValues(r), a.Time.Get(r).Time())
		if err == nil {
			from = earliest(from, span.Start)
		}
	}
	if told.sourceID != 0 && (kind == arrival || !from.Before(told.from)) {
		return nil
	}
	if told.sourceID == 0 {
		told.source = r.Origin.Source
		told.sourceID = idOf([]byte(r.Origin.Source))
	}
	told.from = from
	news := common{types: map[textID][]byte{a.inputID: codec.Head(a.input)}}
	if isFixed {
		if err := a.readHistory(b); err != nil {
			return err
		}
		news.grants = a.knownGrants.with(grantChange{b.Now(), from, a.grant.number})
	}
	return b.AddPartial("", 0, news.encode(told.source))
}

// readHistory takes that of the partition which knows most, so that a quiet one learns when the grant has changed.
func (a *allowance) readHistory(b agent.Batch) error {
	if b.Now().Sub(a.grantsRead).Abs() < historyAge {
		return nil
	}
	if err := a.readCommon(b); err != nil {
		return err
	}
	a.knownGrants = a.common.grants
	a.grantsRead = b.Now()
	return nil
}

// readCommon makes common the ledger's, once in a batch.
func (a *allowance) readCommon(b agent.Batch) error {
	if a.checked {
		return nil
	}
	data, err := b.Kept("")
	err = errors.Join(err, a.common.read(data))
	a.checked = err == nil
	return err
}
