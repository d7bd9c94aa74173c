package pickup

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/record/compression"
)

// headSizes are the lengths at which the start of a file's content is fingerprinted.
// A batch can commit anywhere, and the longest head before that point finds its mark.
var headSizes = []int64{16, 64, 256, 1 << 10, 4 << 10, StartSize}

// StartSize is how much of a file's content a [Fingerprint] covers.
const StartSize = 16 << 10

const (
	// Each of the first denseLines has a hash, and after those a quarter more lie between two.
	denseLines = 16
	lineHash   = 4
	// The last endSize bytes of the first endedLines are kept. A record that is cut sooner seldom decodes.
	endedLines = 2
	endSize    = 24
)

// Fingerprint stands for the start of a file's content. It is stored in a collector's notes.
type Fingerprint struct {
	// Heads holds a hash for each of headSizes that the content reaches.
	Heads []uint64 `json:"heads,omitempty"`
	// Start is that of the first Length bytes, which are all or StartSize.
	Start  uint64 `json:"start"`
	Length int64  `json:"length,omitempty"`
	// Lines holds hashes of the first 1, 2, 3 and more lines, back to back. They cover Lined bytes.
	Lines []byte `json:"lines,omitempty"`
	Lined int64  `json:"lined,omitempty"`
	// Ends holds how the first lines end, by which a file is known that is cut in the first record.
	Ends [][]byte `json:"ends,omitempty"`
	// Export is set for an Avro file.
	Export *Export `json:"export,omitempty"`
}

// IsFailureToRead leaves out damage, which is not for a collector to report: the batch meets it, and goes to ECS.
func IsFailureToRead(err error) bool { return err != nil && !errors.Is(err, compression.ErrDamaged) }

// starts holds buffers for the start of a file, of which a backlog has many a second.
var starts = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func withStart(content io.Reader, use func(start []byte)) error {
	room := starts.Get().(*bytes.Buffer)
	defer starts.Put(room)
	room.Reset()
	if _, err := room.ReadFrom(io.LimitReader(content, StartSize)); IsFailureToRead(err) {
		return err
	}
	use(room.Bytes())
	return nil
}

// Take returns the fingerprint of a file's content.
func Take(content io.Reader) (f Fingerprint, _ error) {
	err := withStart(content, func(start []byte) {
		for _, size := range headSizes {
			if size <= int64(len(start)) {
				f.Heads = append(f.Heads, xxhash.Sum64(start[:size]))
			}
		}
		f.Start, f.Length = xxhash.Sum64(start), int64(len(start))
		f.hashLines(start)
	})
	return f, err
}

func (f *Fingerprint) hashLines(start []byte) {
	digest := xxhash.New()
	count := 0
	next := 1
	size := 0
	for line := range bytes.Lines(start) {
		_, _ = digest.Write(line) // it never fails
		count, size = count+1, size+len(line)
		if count < next || line[len(line)-1] != '\n' {
			continue
		}
		f.Lines = binary.BigEndian.AppendUint32(f.Lines, uint32(digest.Sum64()))
		f.Lined = int64(size)
		if count <= endedLines {
			f.Ends = append(f.Ends, bytes.Clone(line[max(len(line)-endSize, 0):]))
		}
		next++
		if count >= denseLines {
			next = count + count/4
		}
	}
}

// completes reports whether the end of one of f's first lines makes that line of a part, which has the lines before it.
func (f Fingerprint) completes(part []byte, line int) bool {
	if line >= len(f.Ends) {
		return false
	}
	end := f.Ends[line]
	whole := binary.BigEndian.Uint32(f.Lines[line*lineHash:])
	for cut := 1; cut < len(end); cut++ {
		if bytes.HasSuffix(part, end[:cut]) && uint32(xxhash.Sum64(slices.Concat(part, end[cut:]))) == whole {
			return true
		}
	}
	return false
}

// Print returns f, for the types that embed one.
func (f Fingerprint) Print() Fingerprint { return f }

// Begins reports whether, as far as their hashes can tell, other starts with what f covers.
func (f Fingerprint) Begins(other Fingerprint) bool {
	if len(other.Heads) < len(f.Heads) || !slices.Equal(other.Heads[:len(f.Heads)], f.Heads) {
		return false
	}
	return other.Length == 0 || bytes.HasPrefix(other.Lines, f.Lines) // a stored one may have only heads
}

// head is a hash of the first headSizes[level] bytes. Level -1 is no bytes.
type head struct {
	level int
	hash  uint64
}

// heads returns all of them, from level -1.
func (f Fingerprint) heads() []head {
	all := []head{{level: -1}}
	for level, hash := range f.Heads {
		all = append(all, head{level, hash})
	}
	return all
}

// headWithin returns the longest that lies within the first size bytes.
func (f Fingerprint) headWithin(size int64) head {
	longest := head{level: -1}
	for level, hash := range f.Heads {
		if headSizes[level] <= size {
			longest = head{level, hash}
		}
	}
	return longest
}
