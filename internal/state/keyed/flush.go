package keyed

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
)

// These keep a flush, and so its commit, short.
const (
	maxChunks = 4000
	maxKeys   = 8000
	// maxRecordKeys is higher since each key has many partials, and each flush that takes one rewrites its state.
	maxRecordKeys = 20_000
	// maxUnorderedKeys lets a flush take a whole bucket of a million keys.
	maxUnorderedKeys = 32_000
	maxSize          = 32 << 20
)

// defaultEvery is how long a record waits for its file in a run that watches, unless roll says.
const defaultEvery = 5 * time.Minute

// Flusher chooses what the next flush of a log takes.
type Flusher struct {
	From  Reader
	Scope batch.Scope
	Log   Log
	batch.Flush
}

// Intake is what one flush takes.
type Intake struct {
	Chunks []batch.Chunk
	// Until is the time up to which its aggregates may close, or zero.
	Until time.Time
	// More means that it leaves something that could be closed now.
	More bool

	// items is set for a log that folds. It holds those of each chunk, and then the states that they fold into.
	items [][]byte
}

// IsEmpty reports whether there is nothing to flush.
func (in Intake) IsEmpty() bool { return len(in.Chunks) == 0 && in.items == nil }

// IsCompressed reports whether [Flusher.Open] gives the chunks as they are stored. Partials have had to be read already.
func (in Intake) IsCompressed() bool { return in.items == nil }

// Size returns the length of what [Flusher.Open] will give.
func (in Intake) Size() (size int64) {
	for _, items := range in.items {
		size += int64(len(items))
	}
	for i := 0; in.IsCompressed() && i < len(in.Chunks); i++ {
		size += in.Chunks[i].Stored
	}
	return size
}

// IsDue reports whether a flush would take anything. It reads no chunk's data.
func (f Flusher) IsDue(ctx context.Context) (bool, error) {
	if !f.Log.Folds {
		intake, err := f.Choose(ctx)
		return !intake.IsEmpty(), err
	}
	log, err := f.From.Chunks(ctx, f.Scope, f.Log.Name, 1)
	if err != nil || len(log) > 0 || f.Until.IsZero() {
		return len(log) > 0, err
	}
	due, _, err := f.dueStates(ctx, 1)
	return len(due) > 0, err
}

// Choose is for the holder of the flush's lease, since nobody else can then change what it reads.
func (f Flusher) Choose(ctx context.Context) (Intake, error) {
	log, err := f.From.Chunks(ctx, f.Scope, f.Log.Name, maxChunks)
	switch {
	case err != nil:
		return Intake{}, fmt.Errorf("list the buffered state of %s: %w", f.Log.Name, err)
	case f.Log.Folds:
		return f.choosePartials(ctx, log)
	case f.Log.Roll != nil:
		return f.chooseFile(log), nil
	}
	return chooseOldest(log), nil
}

// Open returns the items of an intake as one source. If they are not compressed, it can do so only once.
func (f Flusher) Open(ctx context.Context, in Intake) io.Reader {
	if in.IsCompressed() {
		return Join(in.Chunks, func(chunk batch.Chunk) ([]byte, error) { return f.From.ChunkData(ctx, chunk.ChunkID) })
	}
	readers := make([]io.Reader, len(in.items))
	for i, items := range in.items {
		readers[i] = bytes.NewReader(items)
	}
	clear(in.items) // so that each is freed once it has been read
	return io.MultiReader(readers...)
}

func chooseOldest(log []batch.Chunk) Intake {
	var size int64
	taken := 0
	for taken < len(log) && size < maxSize && log[taken].Tries == log[0].Tries {
		size += log[taken].Size
		taken++
	}
	return Intake{Chunks: log[:taken], More: taken < len(log) || len(log) == maxChunks}
}

// chooseFile takes enough records for one file, if that is due. Only the encoder knows their
// size in it, so it is offered several times as many bytes.
func (f Flusher) chooseFile(log []batch.Chunk) Intake {
	roll := f.Log.Roll
	var records, size int64
	taken := 0
	for ; taken < len(log) && !roll.IsFull(records, size/4); taken++ {
		chunk := log[taken]
		left := chunk.Records - chunk.Taken
		records += left
		size += chunk.Size * left / chunk.Records
	}
	every := roll.Every
	if every == 0 && !f.Ending {
		every = defaultEvery
	}
	if len(log) == 0 || !roll.IsFull(records, size) && len(log) < maxChunks && !f.All && time.Since(log[0].Time) < every {
		return Intake{}
	}
	return Intake{Chunks: log[:taken], More: true}
}

// choosePartials takes the oldest, with the states of their keys. Nothing closes before the flush
// that takes the last of them, which is also given what is due.
func (f Flusher) choosePartials(ctx context.Context, log []batch.Chunk) (Intake, error) {
	sortByBucket(log)
	var records int64
	for _, chunk := range log {
		records += chunk.Records
	}
	keys := make(map[string]bool, min(records, int64(f.Log.maxKeys())))
	keys[""] = true
	var items [][]byte
	var size int64
	taken := 0
	for ; taken < len(log) && len(keys) < f.Log.maxKeys() && size < f.Log.maxSize(); taken++ {
		if len(keys) > f.Log.maxKeys()/2 && log[taken].Bucket != log[taken-1].Bucket { // the next would not fit whole
			break
		}
		partials, err := f.readPartials(ctx, log[taken], keys)
		if err != nil {
			return Intake{}, fmt.Errorf("read the partials of %s: %w", f.Log.Name, err)
		}
		items = append(items, partials)
		size += log[taken].Size
	}
	intake := Intake{Chunks: log[:taken], More: taken < len(log) || len(log) == maxChunks}
	var due []agent.State
	if !intake.More && !f.Until.IsZero() {
		intake.Until = f.Until
		var err error
		if due, intake.More, err = f.dueStates(ctx, f.Log.maxDue()); err != nil {
			return Intake{}, err
		}
	}
	if taken+len(due) == 0 {
		return Intake{}, nil
	}
	for _, state := range due {
		delete(keys, state.Key)
	}
	others, err := f.From.States(ctx, f.Scope, f.Log.Name, slices.AppendSeq(make([]string, 0, len(keys)), maps.Keys(keys)))
	if err != nil {
		return Intake{}, fmt.Errorf("read the states of %s: %w", f.Log.Name, err)
	}
	intake.items = append(items, appendStates(nil, due), appendStates(nil, others))
	return intake, nil
}

// sortByBucket starts with the bucket of the oldest chunk, so that none waits for ever.
func sortByBucket(log []batch.Chunk) {
	if len(log) == 0 {
		return
	}
	first := log[0].Bucket
	slices.SortStableFunc(log, func(a, b batch.Chunk) int {
		return (a.Bucket-first+Buckets)%Buckets - (b.Bucket-first+Buckets)%Buckets
	})
}

// dueStates returns up to limit that are to close, and as many that are to be forgotten.
func (f Flusher) dueStates(ctx context.Context, limit int) (all []agent.State, more bool, _ error) {
	expired := slices.MinFunc([]time.Time{f.Until, time.Now()}, time.Time.Compare)
	for _, which := range []Due{{Open: true, Until: f.Until, Limit: limit}, {Until: expired, Limit: limit}} {
		which.Loosely = f.Log.Unordered
		due, err := f.From.DueStates(ctx, f.Scope, f.Log.Name, which)
		if err != nil {
			return nil, false, fmt.Errorf("read the due states of %s: %w", f.Log.Name, err)
		}
		all = append(all, due...)
		more = more || len(due) == limit
	}
	return all, more, nil
}

// readPartials returns the items of a chunk, and notes their keys.
func (f Flusher) readPartials(ctx context.Context, chunk batch.Chunk, keys map[string]bool) ([]byte, error) {
	data, err := f.From.ChunkData(ctx, chunk.ChunkID)
	if err != nil {
		return nil, err
	}
	plain, err := decompress(data)
	if err != nil {
		return nil, err
	}
	for item, err := range plainItems(plain) {
		if err != nil {
			return nil, err
		}
		keys[item.Key] = true
	}
	return plain, nil
}

func appendStates(items []byte, states []agent.State) []byte {
	size := 0
	for _, state := range states {
		size += maxItemHead + len(state.Key) + len(state.Data)
	}
	items = slices.Grow(items, size)
	for _, state := range states {
		items = Append(items, Item{Kind: State, Records: state.Records, Key: state.Key, Data: state.Data})
	}
	return items
}
