package pickup

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
)

// maxCompared is the most known files with which one file is compared byte by byte.
const maxCompared = 4

// Opener returns a file's content, after decompression, or an error that wraps [fs.ErrNotExist].
type Opener func() (io.ReadCloser, error)

// Candidate is a file that may begin as a known one did, without holding all of that.
type Candidate[K Known] struct {
	Fingerprint
	Open Opener
	// From is the offset up to which it is known already.
	From int64
	// SameName reports whether a known file had its name, and Reopen opens one that is still there.
	SameName func(K) bool
	Reopen   func(K) (io.ReadCloser, error)
}

// Overlap is how much of a file has been collected as the start of another.
type Overlap[K Known] struct {
	// With is the zero K if nothing has.
	With K
	// Size is that of the bytes which both have, unless the other is gone and nobody can tell.
	Size    int64
	Unknown bool
	// Whole means that the file has no other bytes.
	Whole bool
}

// Explain says why a file whose overlap is unknown waits. It completes "waiting for".
func (o Overlap[K]) Explain() string {
	return fmt.Sprintf("the rest of it, since it starts as %s did, which has been collected and is gone; "+
		"if it is no repeat, set copies: read for one run", o.With.Committed().Name)
}

// Overlap finds that of a file. Files often share a few lines, so less than [StartSize] counts only if it is the whole file.
func (m *Memory[K]) Overlap(c Candidate[K]) (best Overlap[K], _ error) {
	for _, k := range m.likelyStarted(c) {
		found, err := c.compare(k)
		if err != nil {
			return best, err
		}
		if found.Size > max(best.Size, c.From) && (!best.Unknown || found.Whole) || found.Unknown && !best.Whole {
			best = found
		}
	}
	return best, nil
}

// likelyStarted returns the latest known files that have committed further than c, and begin alike.
func (m *Memory[K]) likelyStarted(c Candidate[K]) []K {
	var found []K
	for _, k := range m.sharingStart(c.Fingerprint) {
		mark := k.Committed()
		// The records of a cancelled batch have not been delivered, and the file may be its correction.
		if mark.Position.Offset > c.From && mark.Position.Offset >= c.Length && !mark.Empty && !mark.Cancelled && c.Begins(k.Print()) {
			found = append(found, k)
		}
	}
	slices.SortStableFunc(found, func(a, b K) int { return b.Committed().Time.Compare(a.Committed().Time) })
	return found[:min(len(found), maxCompared)]
}

// sharingStart returns the known files with the same start or, for a small file, the same first two lines.
func (m *Memory[K]) sharingStart(print Fingerprint) []K {
	if print.Length == StartSize {
		return m.byHead[print.headWithin(StartSize)]
	}
	if len(print.Lines) < 2*lineHash {
		return m.sharingHead(print)
	}
	if m.byLines == nil {
		m.byLines = map[string][]K{}
		for _, k := range m.All {
			if lines := k.Print().Lines; len(lines) >= 2*lineHash {
				m.byLines[string(lines[:2*lineHash])] = append(m.byLines[string(lines[:2*lineHash])], k)
			}
		}
	}
	return m.byLines[string(print.Lines[:2*lineHash])]
}

// sharingHead is for a file that has no two lines. A head is a sign only if it is well past a header.
func (m *Memory[K]) sharingHead(print Fingerprint) []K {
	if longest := print.headWithin(StartSize); longest.level < 0 || headSizes[longest.level] < print.Lined+64 {
		return nil
	}
	return m.All
}

func (c Candidate[K]) compare(k K) (Overlap[K], error) {
	small := c.Length < StartSize
	other, err := c.Reopen(k)
	switch {
	case errors.Is(err, fs.ErrNotExist) && small && c.Lined == c.Length:
		return Overlap[K]{With: k, Size: c.Length, Whole: true}, nil
	case errors.Is(err, fs.ErrNotExist) && (!small || c.SameName(k)) && c.From < c.Length:
		return Overlap[K]{With: k, Unknown: true}, nil
	case errors.Is(err, fs.ErrNotExist):
		return Overlap[K]{}, nil
	case err != nil:
		return Overlap[K]{}, err
	}
	defer other.Close()
	own, err := c.Open()
	if err != nil {
		return Overlap[K]{}, err
	}
	defer own.Close()
	size, whole, err := commonStart(own, io.LimitReader(other, offsetOf(k)))
	if err != nil || small && !whole {
		return Overlap[K]{}, err
	}
	return Overlap[K]{With: k, Size: size, Whole: whole}, nil
}

// commonStart counts the bytes with which two contents begin alike, and reports whether own has no more.
func commonStart(own, other io.Reader) (size int64, whole bool, _ error) {
	a, b := bufio.NewReaderSize(own, 64<<10), bufio.NewReaderSize(other, 64<<10)
	for ; ; size++ {
		x, ownErr := a.ReadByte()
		y, otherErr := b.ReadByte()
		if ownErr == nil && otherErr == nil && x == y {
			continue
		}
		for _, err := range []error{ownErr, otherErr} {
			if err != io.EOF && IsFailureToRead(err) { //nolint:errorlint // only a bare EOF is the end
				return 0, false, err
			}
		}
		return size, ownErr == io.EOF, nil //nolint:errorlint // damage is not the end
	}
}
