package engine

import (
	"io"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

// maxCutEntries keeps a mark small. Only a stray quote makes a tail of several records.
const maxCutEntries = 100

// readTail reads what only the end of the source ends, such as a last line with no line end.
// It goes record by record, and notes what would have to be read again if the source went on.
func (p *Pipeline) readTail(f *recordFeed) error {
	watch := &tailWatch{Host: p.job.Host}
	p.job.Host = watch
	defer func() { p.job.Host = watch.Host }()
	f.restart()
	for more := true; more && !p.hinted; {
		from, passed := f.in.Checkpoint(f.resume()), p.passedOn()
		watch.entries, watch.keys = nil, nil
		var err error
		if more, err = p.block(f, 1); err != nil {
			return err
		}
		p.pool.Reset()
		if f.in.Offset() == from.Offset {
			continue
		}
		delivered := p.passedOn() > passed
		if p.cut == nil || p.cut.Delivered || delivered || len(p.cut.Entries) >= maxCutEntries {
			p.cut = &stream.Cut{From: from, Delivered: delivered}
		}
		p.cut.Entries = append(p.cut.Entries, watch.entries...)
		p.cut.Keys = append(p.cut.Keys, watch.keys...)
	}
	return nil
}

// restart goes on with a new reader, since one that has met an unfinished end need not go on.
func (f *recordFeed) restart() {
	f.state = f.resume()
	f.reader = nil
}

// passedOn counts the records that have been delivered, or will be without anyone's doing.
func (p *Pipeline) passedOn() (records int64) {
	for _, s := range p.steps {
		if s.node.Side == plan.OnBoundary || is[agent.General](s.value) {
			records += s.counts.In - s.counts.Errors
		}
		records += s.counts.Deferred
	}
	return records
}

// tailWatch notes what a record leaves behind.
type tailWatch struct {
	Host
	entries []int64
	keys    []string
}

func (w *tailWatch) Keep(entry batch.Entry, content io.Reader) error {
	w.entries = append(w.entries, entry.Offset)
	return w.Host.Keep(entry, content)
}

func (w *tailWatch) ClaimKeys(name string, window time.Duration, claims []agent.KeyClaim) error {
	err := w.Host.ClaimKeys(name, window, claims)
	for _, claim := range claims {
		if claim.Verdict == agent.KeyNew {
			w.keys = append(w.keys, keyName(name, claim))
		}
	}
	return err
}
