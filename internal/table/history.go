package table

import (
	"iter"
	"maps"
	"slices"

	"github.com/weir/weir/pkg/agent"
)

// history is the rows that notices have put in force. It takes the notices in the order of
// their issue, and holds nothing of one that only repeats what stands.
type history struct {
	table *Table
	// rows holds those of each choice in the order of their periods, which do not overlap.
	rows map[choice][]*entry
	// listed holds the choices of the latest A-Z and the notices since. No other can still be in force.
	listed map[choice]bool
	// begins is the date of the first A-Z.
	begins  int64
	applied []*applied
	peers   peers

	withExitCode, withoutExitCode placedCode
}

// applied is a notice in a history.
type applied struct {
	*issue
	// omissions is what an A-Z has ended by not listing it.
	omissions []loss
	// idle holds the deletions of codes that were not in force.
	idle []*entry
}

// placedCode is a prefix or an origin, and where a notice has it.
type placedCode struct {
	code string
	path agent.Path
	line int64
}

func newHistory(t *Table) *history {
	return &history{table: t, rows: map[choice][]*entry{}, listed: map[choice]bool{}}
}

// add takes a notice's date, and its entries in the order of compareEntries.
func (h *history) add(n *issue, date int64, entries []*entry) Faults {
	if len(h.applied) == 0 {
		h.begins = date
	}
	// An A-Z gives old dates for the prices that it repeats, so only a partial notice can backdate one.
	earliest := h.begins
	if n.Full {
		earliest = date
	}
	for _, e := range entries {
		e.from = max(e.from, earliest)
	}
	if faults := h.peers.add(h.table, n, entries); faults != nil {
		return faults
	}
	h.withExitCode.note(n, entries, hasExitCode)
	h.withoutExitCode.note(n, entries, lacksExitCode)
	done := &applied{issue: n}
	if n.Full {
		done.omissions = h.endUnlisted(date, entries)
	}
	for rows := range byChoice(entries) {
		if rows[0].deletes && !h.lastsBeyond(rows[0].choice, rows[0].from) {
			done.idle = append(done.idle, rows[0])
		}
		h.replace(rows)
	}
	h.applied = append(h.applied, done)
	return nil
}

func (p *placedCode) note(n *issue, entries []*entry, fits func(string) bool) {
	if e, code := firstCode(entries, fits); e != nil {
		*p = placedCode{code, n.path, e.line}
	}
}

// byChoice yields the entries of each choice, among sorted ones.
func byChoice(entries []*entry) iter.Seq[[]*entry] {
	return func(yield func([]*entry) bool) {
		for from := 0; from < len(entries); {
			to := runEnd(entries, from, func(e *entry) bool { return e.choice == entries[from].choice })
			if !yield(entries[from:to]) {
				return
			}
			from = to
		}
	}
}

// endUnlisted ends the codes that an A-Z lacks, and returns those as losses.
func (h *history) endUnlisted(date int64, entries []*entry) (omissions []loss) {
	listed := make(map[choice]bool, len(entries))
	for _, e := range entries {
		listed[e.choice] = true
	}
	var standing []*entry
	var unlisted []choice
	for chosen := range h.listed {
		if !h.lastsBeyond(chosen, date) {
			continue
		}
		standing = append(standing, h.rows[chosen][0])
		if !listed[chosen] {
			unlisted = append(unlisted, chosen)
		}
	}
	for _, chosen := range unlisted {
		h.end(chosen, date)
	}
	h.listed = listed
	if len(unlisted) == 0 {
		return nil
	}
	return h.table.censusOf(entries).lostChoices(h.table.censusOf(standing))
}

func (h *history) lastsBeyond(chosen choice, moment int64) bool {
	rows := h.rows[chosen]
	return len(rows) > 0 && rows[len(rows)-1].to > moment
}

// replace puts a notice's entries for one choice in place of all that was to hold from the first of them on.
func (h *history) replace(entries []*entry) {
	chosen := entries[0].choice
	h.listed[chosen] = true
	h.end(chosen, entries[0].from)
	for _, e := range entries {
		rows := h.rows[chosen]
		last := len(rows) - 1
		switch {
		case e.deletes || e.from >= e.to:
		case last >= 0 && rows[last].to == e.from && rows[last].row == e.row:
			rows[last].to = e.to
		default:
			h.rows[chosen] = append(rows, new(*e)) // a copy, since its end may change
		}
	}
}

// end takes out all that a choice has from a moment on.
func (h *history) end(chosen choice, moment int64) {
	rows := h.rows[chosen]
	for len(rows) > 0 && rows[len(rows)-1].from >= moment {
		rows = rows[:len(rows)-1]
	}
	if len(rows) == 0 {
		delete(h.rows, chosen)
		return
	}
	last := rows[len(rows)-1]
	last.to = min(last.to, moment)
	h.rows[chosen] = rows
}

// entries returns the rows in the order of compareEntries.
func (h *history) entries() (entries []*entry) {
	for _, chosen := range slices.SortedFunc(maps.Keys(h.rows), compareChoices) {
		entries = append(entries, h.rows[chosen]...)
	}
	return entries
}
