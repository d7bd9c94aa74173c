package disk

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/pkg/agent"
)

// decide offers a file, makes it wait, or passes it over.
func (s *scan) decide(f *file) error {
	k := f.continues
	isNothing := f.Size == 0 && (f.follower || !s.LooksForGaps() || s.memory.byPath[f.Path] != nil)
	if f.follower && !s.follows(f) || isNothing && s.leaves() {
		return nil
	}
	if s.Marker != "" && !f.follower && !s.hasMarker(f) {
		s.Waiting = append(s.Waiting, agent.Wait{Name: f.Path.String(), Reason: "its marker " + f.name + s.Marker})
		return nil
	}
	unfinished := s.whyUnfinished(f)
	unchanged := k != nil && k.stamp == f.stamp
	f.Growing = unfinished.Reason != ""
	switch {
	case f.Growing && (f.Size == 0 || f.Compression != "" || f.Part != nil || !s.leaves() || unchanged && k.Growing):
		s.Waiting = append(s.Waiting, unfinished)
	case f.isDone(), k != nil && k.Done && s.isSameDamage(f, k) && !f.Part.HasSiblings():
		if !s.leaves() {
			s.offerToDispose(f, k)
		}
	default:
		return s.offerRest(f, unfinished)
	}
	return nil
}

// isSameDamage reports whether f is a compressed file that went to ECS, merely touched since.
func (s *scan) isSameDamage(f *file, k *known) bool {
	return f.Compression != "" && f.Repeats == nil && f.Inode == k.Inode && f.Size == k.Size && f.Modified == k.Modified && f.Start == k.Start
}

// offerRest offers what has not been collected of a file.
func (s *scan) offerRest(f *file, unfinished agent.Wait) error {
	source := s.resume(f)
	source.From = f.Own(source.From)
	if k := s.memory.byPath[f.Path]; slices.Contains(f.Starts, k) && k.Position.Offset <= source.From.Offset {
		source.Earlier = &k.Position
	}
	if s.Copies == "read" || f.Repeats != nil {
		s.offer(f, source)
		return nil
	}
	overlap, err := s.memory.overlap(f, source.From.Offset)
	source.Repeated = overlap.Size
	switch {
	case err != nil:
		return err
	case f.Growing && (overlap.Whole || overlap.Unknown): // as is an upload over a file that has been collected
		s.Waiting = append(s.Waiting, unfinished)
		return nil
	case overlap.Unknown && (!pickup.IsLeftToDedupe(s.workflow, source.From) || f.Size < overlap.With.Position.Offset && f.endsInLine()):
		s.Waiting = append(s.Waiting, agent.Wait{Name: f.Path.String(), Reason: overlap.Explain()})
		return nil
	case overlap.HasRecords():
		s.warn("%s starts as %s does, which has been collected; the records in its first %d bytes count as duplicates", f.Path, overlap.With.Path, overlap.Size)
	case source.From.Offset == 0 && f.continues == nil:
		s.warnIfReplaced(f)
	}
	s.offer(f, source)
	return nil
}

// resume returns the key under which a file is read, and from where.
func (s *scan) resume(f *file) agent.Source {
	k := f.continues
	// A file that was taken away cannot come back by rotation, only by another delivery.
	takenAway := k != nil && k.Done && !s.leaves() && k.Position.Offset > 0
	isItself := k != nil && (!takenAway || f.Repeats == nil && f.Path == k.Path && f.Inode == k.Inode)
	source := agent.Source{Key: s.newKey(f)}
	if isItself {
		source.Key, source.From = k.Key, k.Position
	}
	if len(f.Starts) == 0 || f.Starts[0].Position.Offset <= source.From.Offset {
		return source
	}
	switch longest := f.Starts[0]; {
	case s.Copies == "read":
		if f.Repeats != nil && !isItself {
			s.warn("%s is a copy of %s, which has been collected; its records are read again", f.Path, longest.Path)
		}
	case f.Repeats != nil:
		source.From = longest.Position
		s.warn("%s is a copy of %s, which has been collected; its records are not read again", f.Path, longest.Path)
	case !longest.Empty:
		source.From = longest.Position
		s.warn("%s starts with all of %s, which has been collected; only what follows byte %d is read", f.Path, longest.Path, source.From.Offset)
	}
	return source
}

// newKey gives the same key on every retry, since only a commit uses one up.
func (s *scan) newKey(f *file) string {
	key := string(f.Path)
	for n := 2; s.memory.keys[key]; n++ {
		key = fmt.Sprintf("%s#%d", string(f.Path), n)
	}
	return key
}

func (s *scan) offer(f *file, source agent.Source) {
	f.Part = f.Part.AsLast(false)
	source.Name = f.Path.String()
	source.Identity = f.identity()
	source.Note = f.bytes()
	source.More = f.Part.HasSiblings() && !s.leaves() // the archive is disposed of after a further scan
	source.Size = f.Size
	source.Compression = f.Compression
	source.Growing = f.Growing
	source.Resumable = true
	if f.Compression == "" {
		source.Size -= source.From.Offset
	}
	if s.Copies == "read" {
		s.Ready = append(s.Ready, source)
	} else {
		s.offers = append(s.offers, pickup.NewOffer(source, f.Fingerprint, f.openContent))
	}
}

// offerToDispose offers none of the bytes of a file that has committed, so that it is taken away.
// For an archive, the file that was claimed last does that once all have.
func (s *scan) offerToDispose(f *file, k *known) {
	source := agent.Source{Key: k.Key, Name: f.Path.String(), Identity: f.identity(), From: k.Position}
	if f.Part.HasSiblings() {
		if f.twins == nil {
			return
		}
		source.Twins = f.twins
		f.Part = f.Part.AsLast(true)
	}
	source.Note = f.bytes()
	s.Ready = append(s.Ready, source)
}

// chooseDisposer picks the file that disposes of an archive, if all of its files have committed.
func chooseDisposer(files []*file) {
	if len(files) < 2 || slices.ContainsFunc(files, func(f *file) bool { return !f.isDone() }) {
		return
	}
	disposer, twins := pickup.ChooseDisposer(files, func(f *file) time.Time { return f.continues.Time }, (*file).identity)
	disposer.twins = twins
}

// whyUnfinished returns what a file's end waits for, or no Reason if its writer has finished.
func (s *scan) whyUnfinished(f *file) agent.Wait {
	wait := agent.Wait{Name: f.Path.String()}
	still := s.stillSince(f)
	settles := still.Add(cmp.Or(s.Settle, pickup.DefaultSettle))
	if s.now.Before(settles) && (s.Settle > 0 || !s.knowsComplete()) {
		wait.Reason, wait.Until = "it to stop changing", settles
		return wait
	}
	switch open, known := writers.Open(f.onDisk().Path.String()); {
	case open:
		wait.Reason = fmt.Sprintf("its writer to go on after byte %d, or to close it", f.Size)
		s.seen.writing = append(s.seen.writing, f.onDisk().Path.String())
	case !known && !s.knowsComplete() && s.now.Sub(still) < pickup.DoubtfulSettle && f.endsInLine():
		wait.Reason = fmt.Sprintf("a line end after byte %d, or %s without a change", f.Size, pickup.DoubtfulSettle)
		s.seen.expireAt(still.Add(pickup.DoubtfulSettle))
	}
	return wait
}

// stillSince returns when a file last changed, by our own clock.
func (s *scan) stillSince(f *file) time.Time {
	if seen, wasAhead := s.firstSeen[f.stamp]; wasAhead {
		return seen
	}
	still := time.Unix(0, f.Modified)
	if !still.After(s.now) {
		return still
	}
	if s.firstSeen == nil {
		s.firstSeen = map[stamp]time.Time{}
	}
	s.firstSeen[f.stamp] = s.now
	return s.now
}

func (s *scan) hasMarker(f *file) bool {
	_, err := os.Stat(f.onDisk().Path.String() + s.Marker)
	return err == nil
}
