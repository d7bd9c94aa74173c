package engine

import (
	"runtime"
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// ahead is a block that was decoded while the agents worked on the one before. Nothing of
// it counts until the feed takes it in, and it ends where it would have ended, so a batch
// comes out the same with or without.
type ahead struct {
	arena   arena
	records []*udr.Record
	start   int64 // in the stream
	// waiting means that the feed has yet to take it in.
	waiting bool
	// err or panicked is what stopped the reader before the block was full.
	err      error
	panicked any
}

// mayReadAhead reports whether a core is idle, and the decoder shares nothing with the other agents.
func (f *recordFeed) mayReadAhead() bool {
	p := f.step.pipeline
	knowsBatch := is[agent.Preparer](f.step.value) || is[agent.PrePreparer](f.step.value)
	return p.job.CoreIdle != nil && !f.tapped && !knowsBatch && !p.plan.hints && p.former == nil && p.job.CoreIdle()
}

// readAhead starts on the next block. Nothing else may touch the stream until wait has returned.
func (f *recordFeed) readAhead(limit int) (wait func()) {
	next := &f.step.pipeline.ahead
	next.arena.reset()
	next.records, next.start, next.waiting, next.err = next.records[:0], f.in.Offset(), true, nil
	took := make(chan time.Duration, 1)
	go func() {
		defer func(began time.Time) {
			next.panicked = recover()
			took <- time.Since(began)
		}(time.Now())
		for len(next.records) < limit && f.in.Offset() < next.start+blockBytes {
			record, err := f.reader.Read(&next.arena)
			if next.err = err; err != nil {
				return
			}
			next.records = append(next.records, record)
		}
	}()
	return func() { f.step.busy += <-took }
}

// takeAhead brings in the block that was read ahead.
func (f *recordFeed) takeAhead() (more bool, err error) {
	p := f.step.pipeline
	p.arena, p.ahead.arena = p.ahead.arena, p.arena
	pullOver(p.ahead.records)
	for _, record := range p.ahead.records {
		if err := f.admit(record); err != nil {
			return false, err
		}
	}
	if err := p.ahead.end(); err != nil {
		return f.refuse(err)
	}
	return true, nil
}

// pullOver brings records from the cache of the core that has decoded them. Here the waits
// for that overlap; the agents would meet them one by one.
func pullOver(records []*udr.Record) {
	touched := 0
	for _, r := range records {
		touched += int(r.Origin.Offset) + len(r.Errors())
	}
	for _, r := range records {
		for i := range r.Type().Fields() {
			touched += int(r.At(i).Kind())
		}
	}
	for _, r := range records {
		for i := range r.Type().Fields() {
			if text := r.At(i).Text(); text != "" {
				touched += int(text[0])
			}
		}
	}
	runtime.KeepAlive(touched)
}

// end does what the reader did after the block's last record.
func (a *ahead) end() error {
	if a.waiting = false; a.panicked != nil {
		panic(a.panicked)
	}
	return a.err
}
