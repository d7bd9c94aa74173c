package usage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/internal/store"
)

const (
	// roundSize bounds the memory of a compaction, and so the size of a file.
	roundSize = 32 << 20
	// A day's files are merged once manySmallFiles of them have under smallRows.
	smallRows      = 64 << 10
	manySmallFiles = 8

	microsPerDay = int64(24 * time.Hour / time.Microsecond)
	noDay        = math.MinInt64
)

// Compacted is what a compaction has done.
type Compacted struct {
	// Rows counts those that have gone from pages into files, and Expired those that are past their retention.
	Rows, Expired int64
}

// Compact drops what is past its retention, and turns all pages into files.
// Only one should run at a time: a second makes the first fail, but loses nothing.
func (k *Keeper) Compact(ctx context.Context, dry bool) (done Compacted, _ error) {
	parts, err := k.Store.UsageParts(ctx, store.Place{})
	if err != nil {
		return done, fmt.Errorf("list the usage: %w", err)
	}
	var expired, pages []store.UsagePart
	for _, part := range parts {
		if time.Since(part.Committed) > k.System.Keep.Usage {
			expired = append(expired, part)
			done.Expired += int64(part.Rows)
		} else if part.File.ID == "" && k.canCompact() {
			pages = append(pages, part)
			done.Rows += int64(part.Rows)
		}
	}
	if dry {
		return done, nil
	}
	for some := range slices.Chunk(expired, 1000) {
		if err := k.Store.ReplaceUsage(ctx, some, nil); err != nil {
			return done, fmt.Errorf("drop old usage: %w", err)
		}
	}
	if err := k.sweep(ctx); err != nil || len(pages) == 0 {
		return done, err
	}
	return done, errors.Join(k.rewrite(ctx, pages), k.merge(ctx), k.sweep(ctx))
}

func (k *Keeper) sweep(ctx context.Context) error {
	remove := func(file store.UsageFile) error { return k.remove(ctx, file) }
	reveal := func(file store.UsageFile) error { return k.reveal(ctx, file) }
	if err := k.Store.SweepUsage(ctx, remove, reveal); err != nil {
		return fmt.Errorf("remove the files of usage that are no longer needed: %w", err)
	}
	return nil
}

// fileKey is what the rows of one file have in common.
type fileKey struct {
	scope batch.Scope
	shape *usage.Shape
	day   int64
}

func dayOf(micros int64) int64 {
	if micros < 0 {
		return (micros+1)/microsPerDay - 1
	}
	return micros / microsPerDay
}

// merge joins the small files of each day that has many.
func (k *Keeper) merge(ctx context.Context) error {
	parts, err := k.Store.UsageParts(ctx, store.Place{})
	small := map[fileKey][]store.UsagePart{}
	for _, part := range parts {
		key := fileKey{part.Scope, part.Shape, noDay}
		if part.HasTime {
			key.day = dayOf(part.Earliest)
		}
		if part.File.ID != "" && part.Rows < smallRows {
			small[key] = append(small[key], part)
		}
	}
	for _, files := range small {
		if len(files) >= manySmallFiles {
			slices.SortFunc(files, func(a, b store.UsagePart) int { return a.Committed.Compare(b.Committed) })
			err = errors.Join(err, k.rewrite(ctx, files))
		}
	}
	return err
}

// draft is a file that is being gathered.
type draft struct {
	store.UsagePart
	vectors []*vector
}

// round is the parts that are replaced at once.
type round struct {
	old    []store.UsagePart
	drafts map[fileKey]*draft
}

func (r *round) size() (size int) {
	for _, d := range r.drafts {
		for _, v := range d.vectors {
			size += v.size()
		}
	}
	return size
}

// rewrite replaces some parts by files. A page that cannot be read stays, and holds up no other.
func (k *Keeper) rewrite(ctx context.Context, parts []store.UsagePart) (unread error) {
	r, spare := round{drafts: map[fileKey]*draft{}}, new(spares)
	for i := range parts {
		part := &parts[i]
		switch err := k.eachBlock(ctx, part, spare, r.add); {
		case err == nil:
			r.old = append(r.old, *part)
		case part.File.ID != "" || ctx.Err() != nil: // some of its rows may be in the round
			return err
		case unread == nil:
			unread = err
		}
		if i < len(parts)-1 && r.size() < roundSize {
			continue
		}
		if err := k.commit(ctx, r); err != nil {
			return fmt.Errorf("compact the usage: %w", err)
		}
		r = round{drafts: map[fileKey]*draft{}}
	}
	return unread
}

// add takes all of a block or, if it cannot be read, nothing.
func (r *round) add(b *block) error {
	for i := range b.columns {
		if _, err := b.column(i); err != nil {
			return err
		}
	}
	times, byDay := b.vectors[usage.TimeColumn], map[int64][]int32{}
	for row, micros := range times.numbers {
		day := dayOf(micros)
		if times.absent[row] {
			day = noDay
		}
		byDay[day] = append(byDay[day], int32(row))
	}
	for day, rows := range byDay {
		key := fileKey{b.Scope, b.Shape, day}
		if r.drafts[key] == nil {
			r.drafts[key] = &draft{UsagePart: store.UsagePart{Scope: b.Scope, Shape: b.Shape}}
		}
		r.drafts[key].add(b, rows)
	}
	return nil
}

func (d *draft) add(b *block, rows []int32) {
	for i, from := range b.vectors {
		if i == len(d.vectors) {
			d.vectors = append(d.vectors, &vector{Column: from.Column})
		}
		d.vectors[i].addRows(from, rows)
	}
	d.Rows += len(rows)
	d.Corrects = d.Corrects || b.Corrects
	if b.Committed.After(d.Committed) {
		d.Committed = b.Committed
	}
}

func (k *Keeper) commit(ctx context.Context, r round) error {
	var files []store.UsagePart
	var content bytes.Buffer
	for key, d := range r.drafts {
		var day string
		d.LacksTime = key.day == noDay
		if times := d.vectors[usage.TimeColumn].numbers; !d.LacksTime {
			d.AddTime(slices.Min(times))
			d.AddTime(slices.Max(times))
			day = time.UnixMicro(d.Earliest).UTC().Format(time.DateOnly)
		}
		d.File = k.newFile(d.Scope, d.Shape.Output, day)
		d.File.FirstTxn, d.File.LastTxn = slices.Min(d.vectors[txnColumn].numbers), slices.Max(d.vectors[txnColumn].numbers)
		content.Reset()
		if err := writeParquet(&content, d.Shape.Output, d.vectors); err != nil {
			return err
		}
		d.vectors = nil
		if err := k.Store.ReserveUsageFile(ctx, d.UsagePart); err != nil {
			return err
		}
		if err := k.put(ctx, d.File, content.Bytes()); err != nil {
			return err
		}
		files = append(files, d.UsagePart)
	}
	crashpoint.Reach(crashpoint.Compacted)
	err := k.Store.ReplaceUsage(ctx, r.old, files)
	if errors.Is(err, store.ErrNotFound) { // another compaction has given up their reservations, and may have missed them
		for _, file := range files {
			err = errors.Join(err, k.remove(ctx, file.File))
		}
	}
	return err
}
