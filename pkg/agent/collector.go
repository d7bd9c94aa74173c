package agent

import (
	"context"
	"io"
	"iter"
	"time"
)

// Collector finds sources, and disposes of them once they have committed. Its
// [Main] route carries their bytes.
type Collector interface {
	// Scan reports what there is to do, given how far each known source has
	// committed. It changes nothing. What it returns beside an error is still
	// collected, and then the run fails.
	Scan(ctx context.Context, marks []Mark) (Scan, error)
	// Open returns the [Source.Size] bytes that the scan found: those after
	// [Source.From] or, if the source is compressed, all of them. An error that
	// wraps [io/fs.ErrNotExist] means that they are no longer there, and leads to
	// a new scan.
	Open(ctx context.Context, s Source) (io.ReadCloser, error)
	// Dispose moves, deletes or acknowledges a source that has committed to its
	// end. After a crash it is called again.
	Dispose(ctx context.Context, s Source) error
}

// Recaller is a [Collector] whose sources can be read again, for weir rerate.
type Recaller interface {
	// Places yields where a source that has committed may be now, likeliest first. Only
	// its Key and its Name are set. weir tells the right place by a checksum.
	Places(ctx context.Context, s Source) iter.Seq2[string, error]
	// Reopen returns all the bytes in a place, or an error that wraps [io/fs.ErrNotExist].
	Reopen(ctx context.Context, place string) (io.ReadCloser, error)
}

// Scan is what a collector found.
type Scan struct {
	// Ready is what can be taken now, in order.
	Ready []Source
	// Waiting is what will be ready soon.
	Waiting []Wait
	// Warnings alert the operator to what may cost money.
	Warnings []string
	// Unread keeps the audit open, until a scan no longer has it or an operator dismisses it. So
	// does a wait that only someone else can end.
	Unread []Unread
	// Forget holds the marks that are of no more use.
	Forget []Mark
	// Idle says why nothing is ready, if that is so.
	Idle string
}

// Unread is input that a collector knows of, and cannot take.
type Unread struct {
	// ID stays the same from scan to scan, also if the Name does not.
	ID, Name string
	// Reason follows the name, and says what to do if anything can be done.
	Reason string
	// Lasting means that it is lost, and that later scans may not know of it. Only an operator closes it.
	Lasting bool
}

// Wait is a source that is not ready yet.
type Wait struct {
	Name string
	// Reason completes "waiting for".
	Reason string
	// Until is when to scan again. It is zero if only someone else can end the wait.
	Until time.Time
}

// Source is what a collector takes in one piece.
type Source struct {
	// Key identifies the source for as long as it is remembered. It must be UTF-8.
	Key string `json:"key"`
	// Name is what people call it.
	Name string `json:"name"`
	// Identity, if set, stays the same when the source is renamed. A source waits while
	// another with its Identity is under way.
	Identity string `json:"identity,omitempty"`
	// Twins holds the identities of the sources that may have the same records. It waits for those too.
	Twins []string `json:"twins,omitempty"`
	// Note is the collector's own description, which comes back in the [Mark].
	Note []byte `json:"note,omitempty"`

	// From is where to start: zero, or the position of a mark.
	From Position `json:"from"`
	// Size is the number of bytes that Open returns.
	Size int64 `json:"size"`
	// Repeated is the offset up to which it holds the same bytes as a source that has committed.
	// Records that end by then count as duplicates. The source must be Resumable.
	Repeated int64 `json:"repeated,omitempty"`
	// Earlier is set if From is that of another source, and this one had committed up to here before.
	// What its end then sent to ECS is closed. For weir's own use.
	Earlier *Position `json:"-"`
	// Compression is empty, "gzip" or "zstd". weir's own collectors have further ones.
	Compression string `json:"compression,omitempty"`
	// Growing means that more may be appended, so an incomplete last record waits.
	Growing bool `json:"growing,omitempty"`
	// Resumable means that the collector can go on from any position, which
	// [Batching.HintEnd] needs. If the source goes on after what seemed its end, weir
	// moves From back to the last record, and raises Size to match.
	Resumable bool `json:"resumable,omitempty"`
	// More means that this is a full page, so the next scan will find the one after it.
	More bool `json:"more,omitempty"`
}

// Position is a place between two records of a source, after decompression.
type Position struct {
	Offset int64 `json:"offset,omitempty"`
	// Checksum is the XXH64 of all bytes before Offset.
	Checksum uint64 `json:"checksum,omitempty"`
	// State is what weir needs to go on from here.
	State []byte `json:"state,omitempty"`
}

// Mark is a checkpoint: how far a source has committed.
type Mark struct {
	Key  string `json:"key"`
	Name string `json:"name"`
	// Identity is the source's, if it has one.
	Identity string `json:"identity,omitempty"`
	// Time is when the source was last claimed.
	Time     time.Time `json:"time,omitzero"`
	Note     []byte    `json:"note,omitempty"`
	Position Position  `json:"position"`
	// Empty means that the decoder has found no record before Position.
	Empty bool `json:"empty,omitempty"`
	// Done means that nothing was left of what the scan had found.
	Done bool `json:"done,omitempty"`
}
