package allowance

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/pkg/udr"
)

// pageSize is how many entries move out of an account at once, so that a flush's work on a
// busy key does not grow with that key's past.
const pageSize = 256

// journal is the time and the use of each record that an account remembers. A top-up that
// is learnt of late, or a correction, needs them.
type journal struct {
	// entries holds the latest, in order of time. The others are in pages.
	entries []entry
	pages   []page
}

type entry struct {
	usage
	// included is the share with which the record left.
	included udr.Decimal
	mark     uint16
	// retired is the number, from 1, of the account's retired window in which it left, or else 0.
	retired int
}

// page stands for entries that are a state of their own.
type page struct {
	number int
	runs   []run
}

// run is entries between which no window or credit starts or ends, so only their sum matters.
type run struct {
	usage
	until time.Time
	// isRetired means that they count in no present window.
	isRetired bool
}

func (p page) covers(at time.Time) bool {
	return !at.Before(p.runs[0].at) && !at.After(p.runs[len(p.runs)-1].until)
}

// pageKey sorts before that of any account. So if a flush keeps a page both as it was and as an account has rewritten it, the latter stands.
func pageKey(account string, number int) string {
	return fmt.Sprintf(" %x %d", xxh3.HashString128(account).Bytes(), number)
}

func isPageKey(key string) bool { return key[0] == ' ' }

func byTime(a, b entry) int { return a.at.Compare(b.at) }

// isCut reports whether one of the ordered times is after from, and not after until.
func isCut(cuts []time.Time, from, until time.Time) bool {
	i, found := slices.BinarySearchFunc(cuts, from, time.Time.Compare)
	if found {
		i++
	}
	return i < len(cuts) && !cuts[i].After(until)
}

// unpage takes the entries of the chosen pages back into the account, but for those that it has forgotten.
func (s *sitting) unpage(chosen func(page) bool) error {
	if !slices.ContainsFunc(s.pages, chosen) {
		return nil
	}
	for _, p := range s.pages {
		if !chosen(p) {
			continue
		}
		data, err := s.batch.Kept(pageKey(s.name, p.number))
		if err != nil {
			return failure{err}
		}
		entries, err := decodePage(data)
		if err != nil {
			return errors.New("a page of its journal is missing or damaged")
		}
		s.entries = append(s.entries, slices.DeleteFunc(entries, func(e entry) bool { return e.at.Before(s.forgotten) })...)
	}
	s.pages = slices.DeleteFunc(s.pages, chosen)
	slices.SortStableFunc(s.entries, byTime)
	return nil
}

// paginate moves all but the latest entries to pages, and returns the entries of each by its number.
func (j *journal) paginate(cuts []time.Time) map[int][]entry {
	moved := map[int][]entry{}
	taken := map[int]bool{}
	for _, p := range j.pages {
		taken[p.number] = true
	}
	for number := 0; len(j.entries) >= 2*pageSize; number++ {
		if taken[number] {
			continue
		}
		moved[number], j.entries = j.entries[:pageSize], j.entries[pageSize:]
		j.pages = append(j.pages, page{number, runsOf(moved[number], cuts)})
	}
	return moved
}

func (e entry) asRun() run { return run{e.usage, e.at, e.retired > 0} }

func runsOf(entries []entry, cuts []time.Time) (runs []run) {
	for _, e := range entries {
		if last := len(runs) - 1; last >= 0 && runs[last].isRetired == (e.retired > 0) && !isCut(cuts, runs[last].until, e.at) {
			runs[last].use = runs[last].use.Add(e.use)
			runs[last].until = e.at
		} else {
			runs = append(runs, e.asRun())
		}
	}
	return runs
}

// forget drops all that is before a time at which no run is cut.
func (j *journal) forget(before time.Time) {
	j.entries = slices.DeleteFunc(j.entries, func(e entry) bool { return e.at.Before(before) })
	for i := range j.pages {
		j.pages[i].runs = slices.DeleteFunc(j.pages[i].runs, func(r run) bool { return r.at.Before(before) })
	}
	j.pages = slices.DeleteFunc(j.pages, func(p page) bool { return len(p.runs) == 0 })
}

func (j *journal) writeJournal(w *packed.Writer) {
	writeEntries(w, j.entries)
	w.Count(len(j.pages))
	for _, p := range j.pages {
		w.Int(int64(p.number))
		w.Count(len(p.runs))
		for _, r := range p.runs {
			w.Time(r.at, time.Time{})
			w.Time(r.until, r.at)
			w.Decimal(r.use)
			w.Bool(r.isRetired)
		}
	}
}

func (j *journal) readJournal(in *packed.Reader) {
	j.entries = readEntries(in)
	for n := in.Count(); n > 0 && in.More(); n-- {
		p := page{number: int(in.Int())}
		for runs := in.Count(); runs > 0 && in.More(); runs-- {
			at := in.Time(time.Time{})
			until := in.Time(at)
			p.runs = append(p.runs, run{usage{at, in.Decimal()}, until, in.Bool()})
		}
		j.pages = append(j.pages, p)
	}
}

func writeEntries(w *packed.Writer, entries []entry) {
	w.Count(len(entries))
	var last time.Time
	for _, e := range entries {
		w.Time(e.at, last)
		w.Decimal(e.use)
		w.Decimal(e.included)
		w.Int(int64(e.mark))
		w.Int(int64(e.retired))
		last = e.at
	}
}

func readEntries(in *packed.Reader) []entry {
	entries := make([]entry, in.Count())
	var last time.Time
	for i := range entries {
		last = in.Time(last)
		entries[i] = entry{usage{last, in.Decimal()}, in.Decimal(), uint16(in.Int()), int(in.Int())}
	}
	return entries
}

func decodePage(data []byte) ([]entry, error) {
	in := packed.NewReader(data)
	entries := readEntries(&in)
	return entries, in.Err()
}
