package rerate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ecs"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

// Source returns the batch's bytes as the source of a correction.
func (h History) Source() agent.Source {
	first := h.First()
	return agent.Source{Key: fmt.Sprint(first.TxnID), Name: first.Source, From: first.Basis.From, Size: first.To - first.From, Growing: first.Basis.Growing}
}

// Opener returns a batch's bytes, after decompression, as often as it is called.
type Opener func(context.Context) (io.ReadCloser, error)

// Lost is why a batch cannot be rated again.
type Lost struct{ Batch, Why string }

func (l *Lost) Error() string { return l.Batch + ": " + l.Why }

// candidate is something that may hold a batch.
type candidate struct {
	open Opener
	// start is the offset in the source of its first byte, unless it is compressed and whole.
	start int64
	whole bool
	goal  wrapping.Goal
}

// Check returns a [*Lost] if the batch's source or its trail is no longer as it was.
func (h History) Check(ctx context.Context, from store.Store, p *plan.Plan) error {
	err := h.eachPage(ctx, from, func([]byte) error { return nil })
	if errors.Is(err, errNoTrail) {
		return &Lost{h.String(), err.Error()}
	} else if err == nil {
		err = h.checkRefusals(ctx, from)
	}
	if err == nil {
		_, err = h.Find(ctx, from, p)
	}
	return err
}

// Find looks for the batch's bytes by their checksum, or returns a [*Lost].
func (h History) Find(ctx context.Context, from store.Store, p *plan.Plan) (Opener, error) {
	first, why := h.First(), "it is gone"
	for c, err := range candidates(ctx, first, from, p) {
		same := false
		if err == nil {
			same, err = c.holds(ctx, first)
		}
		switch lost, known := errors.AsType[*Lost](err); {
		case same:
			return func(ctx context.Context) (io.ReadCloser, error) { return c.cut(ctx, first) }, nil
		case known:
			why = lost.Why
		case err == nil:
			why = "it has changed"
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, store.ErrNotFound):
			return nil, fmt.Errorf("%s: %w", h, err)
		}
	}
	if h.isErased() {
		why += ", and a value has been erased from what weir kept of it"
	}
	return nil, &Lost{h.String(), why}
}

func candidates(ctx context.Context, a *batch.Audit, from store.Store, p *plan.Plan) iter.Seq2[candidate, error] {
	return func(yield func(candidate, error) bool) {
		switch {
		case hasSourcePages(a):
			yield(sourcePages(a, from), nil)
			return
		case a.Kind == batch.KindReplay || a.Kind == batch.KindDeferred:
			yield(replayed(ctx, a, from))
			return
		}
		for _, output := range a.Outputs {
			open := func(context.Context) (io.ReadCloser, error) { return os.Open(output.Location) }
			if output.Copy && filepath.IsAbs(output.Location) && !yield(candidate{open: open, start: a.From}, nil) {
				return
			}
		}
		recaller := p.Recaller(a.Collector)
		if recaller == nil {
			yield(candidate{}, &Lost{Why: fmt.Sprintf("the collector %s cannot read it again, and no archive agent has it", a.Collector)})
			return
		}
		for place, err := range recaller.Places(ctx, agent.Source{Key: a.Basis.Key, Name: a.Source}) {
			if !yield(candidate{open: func(ctx context.Context) (io.ReadCloser, error) { return recaller.Reopen(ctx, place) }, goal: p.Goal(a.Collector)}, err) {
				return
			}
		}
	}
}

func hasSourcePages(a *batch.Audit) bool { return a.Trail != nil && a.Trail.SourcePages > 0 }

// sourcePages returns the deferred or released records that a batch has kept with its trail.
func sourcePages(a *batch.Audit, from store.Trails) candidate {
	pages := make([]store.PageID, a.Trail.SourcePages)
	for i := range pages {
		pages[i] = store.PageID{Attempt: agent.Attempt{TxnID: a.TxnID, Number: a.Attempt}, Page: a.Trail.Pages + i}
	}
	return candidate{whole: true, open: func(ctx context.Context) (io.ReadCloser, error) {
		return io.NopCloser(keyed.Join(pages, func(id store.PageID) ([]byte, error) { return from.TrailPage(ctx, id) })), nil
	}}
}

// replayed returns the entries that a replay took, with the edits that they had then.
func replayed(ctx context.Context, a *batch.Audit, entries store.ECS) (candidate, error) {
	filter := takenBy(a)
	c := candidate{open: func(ctx context.Context) (io.ReadCloser, error) { return ecs.Open(ctx, entries, filter), nil }, whole: true}
	for entry, err := range entries.Entries(ctx, filter) {
		if entry.Batch != nil {
			c.start = entry.Batch.From.Offset
		}
		if entry.Batch != nil && entry.Batch.Compression != "" {
			c.goal = entry.Batch.Goal
		}
		return c, err
	}
	return c, &Lost{Why: "its entries are no longer kept in ECS"}
}

// cut returns the bytes that lie where the batch's would.
func (c candidate) cut(ctx context.Context, a *batch.Audit) (io.ReadCloser, error) {
	raw, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	method, content := compression.Unwrap(raw, c.goal)
	skip := a.From - c.start
	if method != "" && c.whole {
		skip = a.From
	}
	if seeker, seeks := raw.(io.Seeker); seeks && method == "" {
		_, err = seeker.Seek(skip, io.SeekStart)
		content = raw
	} else {
		_, err = io.CopyN(io.Discard, content, skip)
	}
	if isFailure(err) {
		return nil, errors.Join(err, raw.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(content, a.To-a.From), raw}, nil
}

func (c candidate) holds(ctx context.Context, a *batch.Audit) (bool, error) {
	content, err := c.cut(ctx, a)
	if err != nil {
		return false, err
	}
	defer content.Close()
	end, err := stream.After(a.Basis.From, content)
	if !isFailure(err) {
		err = nil
	}
	return isEnd(a, end), err
}

// isFailure tells a failure to read from bytes that are too few or damaged, which only fail the checksum.
func isFailure(err error) bool {
	return err != nil && err != io.EOF && !errors.Is(err, compression.ErrDamaged) //nolint:errorlint // only a bare EOF is the end
}

func isEnd(a *batch.Audit, p agent.Position) bool {
	return p.Offset == a.To && p.Checksum == a.Checksum
}
