package fetch

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/pkg/agent"
)

// file is one that is in the folder now, and has settled.
type file struct {
	note
	pickup.Match[*known]
	// before is the latest known file of its name, or nil.
	before *known
}

// decide offers a file, makes it wait, or passes it over.
func (s *scan) decide(ctx context.Context, listed remote.File) error {
	k := s.latest[pathOf(listed.Path)]
	unchanged := k != nil && k.note.Stamp == listed.Stamp
	isNothing := listed.Size == 0 && !s.LooksForGaps()
	if s.leaves() && (isNothing || unchanged && k.Done || s.isArchiveDone(listed)) {
		replaced, err := s.isReplaced(ctx, listed, k)
		if err != nil || !replaced {
			return err
		}
		unchanged = false
	}
	if s.isRotated(listed.Name) && !s.follows(listed) {
		return s.reportMissed(ctx, listed)
	}
	if !s.isComplete(listed, k != nil && !unchanged || len(s.parts[listed.Path]) > 0) || unchanged && s.awaitsLineEnd(listed, k) {
		return nil
	}
	notes, err := s.describe(ctx, listed)
	if err != nil {
		return err
	}
	if k != nil && k.Position.Offset > 0 && k.note.wrapping().Overrides(notes[0].wrapping()) && k.note.Head == notes[0].Head {
		notes = []note{{Dir: listed.Dir, Name: k.note.Name, Stamp: listed.Stamp, Head: k.note.Head, Compression: k.note.Compression, Fingerprint: k.note.Fingerprint}}
	}
	open := slices.DeleteFunc(slices.Clone(notes), s.isPartDone)
	if len(open) == 0 {
		s.offerToDispose(notes)
	}
	for i, n := range open {
		// An archive that was cut short has had no files, and its first takes its place.
		if i == 0 && k != nil && k.Position.Offset == 0 && s.latest[n.path()] == nil && len(s.parts[listed.Path]) == 0 {
			s.latest[n.path()] = k
		}
		f, err := s.identify(ctx, n)
		if err == nil {
			f.Growing, err = s.mayGoOn(ctx, f.note, unchanged)
		}
		if err == nil {
			err = s.offerRest(ctx, f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isArchiveDone reports whether a file holds several that have all committed, and has not changed since.
func (s *scan) isArchiveDone(listed remote.File) bool {
	done := slices.DeleteFunc(slices.Clone(s.parts[listed.Path]), func(k *known) bool { return !k.Done || k.note.Stamp != listed.Stamp })
	return len(done) > 0 && len(done) == done[0].note.Part.Of
}

// isPartDone reports whether one of several files in an archive has committed as it is.
func (s *scan) isPartDone(n note) bool {
	k := s.latest[n.path()]
	return n.Part.HasSiblings() && k != nil && k.Done && k.note.Stamp == n.Stamp && k.note.Part != nil && k.note.Part.CRC == n.Part.CRC
}

// offerToDispose offers none of the bytes of the file in an archive that was claimed last, so that the archive is taken away.
func (s *scan) offerToDispose(parts []note) {
	last, twins := pickup.ChooseDisposer(parts, func(n note) time.Time { return s.latest[n.path()].Time }, note.identity)
	k := s.latest[last.path()]
	last.Generation = k.note.Generation
	last.Part = last.Part.AsLast(true)
	s.Ready = append(s.Ready, agent.Source{Key: k.Key, Name: k.Name, Identity: k.Identity, Note: last.bytes(), From: k.Position, Twins: twins})
}

// identify finds what a file starts with.
func (s *scan) identify(ctx context.Context, n note) (f file, err error) {
	var named []*known
	f.note, f.before = n, s.latest[n.path()]
	if f.before != nil {
		named = append(named, f.before)
	}
	// A file that was to be taken away may have come again, so only its content can tell.
	if k := f.before; k != nil && !k.Done && k.note.Stamp == f.Stamp && k.note.Head == f.Head {
		f.Starts = named
		return f, nil
	}
	f.Match, err = s.known.Match(f.Fingerprint, s.opener(ctx, f.note), func(k *known) bool { return k == f.before }, named...)
	if k := f.before; err == nil && slices.Contains(f.Starts, k) && k.Position.Offset == 0 && k.note.hasNoContent() {
		var completes bool
		if completes, err = s.hasHeadOf(ctx, n.file(), k.note); !completes {
			f.Starts = slices.DeleteFunc(f.Starts, func(other *known) bool { return other == k })
		}
	}
	for _, k := range f.Starts {
		k.continued = true
	}
	return f, err
}

// follows reports whether a rotated file is collected: one that was written since a known one was.
func (s *scan) follows(f remote.File) bool {
	written, dated := modified(f.Stamp)
	return dated && s.leaves() && s.Marker == "" && slices.ContainsFunc(s.known.All, func(k *known) bool {
		then, _ := modified(k.note.Stamp)
		return !then.After(written)
	})
}

// reportMissed tells of a rotated file that is not collected, unless it is an old one or holds nothing new.
func (s *scan) reportMissed(ctx context.Context, listed remote.File) error {
	began := s.began
	for _, k := range s.known.All {
		began = slices.MinFunc([]time.Time{began, k.Time}, time.Time.Compare)
	}
	if written, dated := modified(listed.Stamp); !dated || listed.Size == 0 || pickup.IsArchive(written, began) {
		return nil
	}
	notes, err := s.describe(ctx, listed)
	if err != nil {
		return err
	}
	f, err := s.identify(ctx, notes[0])
	if err == nil && f.Repeats == nil {
		s.Unread = append(s.Unread, pickup.Missed(s.server.Location(listed.Path), f.Fingerprint, s.Match))
	}
	return err
}

// offerRest offers what has not been collected of a file.
func (s *scan) offerRest(ctx context.Context, f file) error {
	source := s.resume(&f)
	source.From = f.Own(source.From)
	if s.Copies == "read" || f.Repeats != nil {
		s.offer(ctx, f.note, source)
		return nil
	}
	overlap, err := s.overlap(ctx, f, source.From.Offset)
	cut := false
	if err == nil && overlap.Unknown && f.size() < overlap.With.Position.Offset {
		cut, err = s.endsInLine(ctx, f.note)
	}
	source.Repeated = overlap.Size
	switch {
	case err != nil:
		return err
	case overlap.Unknown && (cut || !pickup.IsLeftToDedupe(s.workflow, source.From)):
		s.Waiting = append(s.Waiting, agent.Wait{Name: source.Name, Reason: overlap.Explain()})
		return nil
	case overlap.HasRecords():
		s.warn("%s starts as %s does, which has been collected; the records in its first %d bytes count as duplicates", source.Name, overlap.With.Name, overlap.Size)
	case source.From.State == nil && f.before != nil && (s.leaves() || !f.before.Done):
		s.warn("%s is a new file, and is read from its start; the earlier one of that name was collected up to byte %d", source.Name, f.before.Position.Offset)
	}
	s.offer(ctx, f.note, source)
	return nil
}

// resume gives a file its generation, and returns from where it is read.
func (s *scan) resume(f *file) agent.Source {
	source := agent.Source{Name: s.server.Location(f.file().Path) + strings.ToValidUTF8(f.Part.Suffix(), "\uFFFD")}
	k := f.before
	switch {
	case slices.Contains(f.Starts, k):
		f.Generation, source.From = k.note.Generation, k.Position
		if k.Done && !s.leaves() && k.note.Stamp != f.Stamp && k.Position.Offset > 0 {
			s.warn("%s starts with all of an earlier file of that name, which has been collected; only what follows byte %d is read", source.Name, k.Position.Offset)
		}
	case k != nil:
		f.Generation = k.note.Generation + 1
	}
	rotated := s.isRotated(string(f.Name))
	if len(f.Starts) == 0 || f.Starts[0].Position.Offset <= source.From.Offset || s.Copies == "read" && !rotated {
		return source
	}
	if slices.Contains(f.Starts, k) {
		source.Earlier = &k.Position
	}
	source.From = f.Starts[0].Position
	if !rotated {
		s.warn("%s starts with all of %s, which has been collected; only what follows byte %d is read", source.Name, f.Starts[0].Name, source.From.Offset)
	}
	return source
}

func (s *scan) overlap(ctx context.Context, f file, from int64) (pickup.Overlap[*known], error) {
	return s.known.Overlap(pickup.Candidate[*known]{
		Fingerprint: f.Fingerprint, Open: s.opener(ctx, f.note), From: from,
		Namesake: f.before,
		Reopen: func(k *known) (io.ReadCloser, error) {
			if stamp, listed := s.files[k.note.file().Path]; !listed || stamp != k.note.Stamp || k == f.before {
				return nil, fs.ErrNotExist
			}
			return s.content(ctx, k.note), nil
		},
	})
}

func (s *scan) opener(ctx context.Context, n note) pickup.Opener {
	return func() (io.ReadCloser, error) { return s.content(ctx, n), nil }
}

func (s *scan) offer(ctx context.Context, n note, source agent.Source) {
	source.Key = fmt.Sprintf("%s#%d", n.identity(), n.Generation)
	source.Identity = n.identity()
	source.Note = n.bytes()
	source.Size = n.size()
	source.Compression = n.Compression
	source.Growing = n.Growing
	source.Resumable = true
	source.More = n.Part.HasSiblings() && !s.leaves() // the archive is disposed of after a further scan
	if n.Compression == "" {
		source.Size -= source.From.Offset
	}
	if s.Copies == "read" {
		s.Ready = append(s.Ready, source)
	} else {
		s.offers = append(s.offers, pickup.NewOffer(source, n.Fingerprint, s.opener(ctx, n)))
	}
}
