package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	// maxLossPercent is the share of its keys or prefixes that a table may lose unquestioned.
	maxLossPercent = 5
	// maxNamed is the most of them that a message names.
	maxNamed = 10
)

// Census is what one content of a table can look up, for telling whether another was cut short.
type Census struct {
	text text
	// table and notices are set for a folder.
	table   *Table
	notices []*applied
	// keyColumns, hasPrefix and hasOrigin say what chooses a row.
	keyColumns int
	hasPrefix  bool
	hasOrigin  bool
	// countsRows means that a choice has several rows at a time, and hasSets that those begin together.
	countsRows, hasSets bool
	// choices has its keys as people read them.
	choices map[choice]dates
}

// dates is how many rows a choice has, and when the last of them comes into force.
type dates struct {
	rows     int
	lastFrom int64
	// lastRows is how many do so then.
	lastRows int
}

// Census returns that of content, or the error of Load, and changes nothing.
func (t *Table) Census(content []byte) (*Census, error) {
	switch {
	case t.mistakes != nil:
		return nil, t.mistakes
	case t.IsFolder():
		return t.folderCensus(content)
	}
	return t.file.census(content)
}

func (s *source) census(content []byte) (*Census, error) {
	entries, faults := s.parse(content)
	if faults != nil {
		return nil, faults
	}
	return s.censusOfFile(entries, content), nil
}

func (s *source) censusOfFile(entries []*entry, content []byte) *Census {
	c := s.censusOf(entries)
	c.text = s.textIn(content)
	return c
}

// censusOf takes the entries of each choice in the order of their starts.
func (t *Table) censusOf(entries []*entry) *Census {
	c := &Census{keyColumns: len(t.keys), hasPrefix: t.HasPrefix(), hasOrigin: t.HasOrigin(), choices: map[choice]dates{}}
	c.countsRows = t.groupsRows()
	c.hasSets = t.hasSets()
	for _, e := range entries {
		chosen := choice{strings.Join(t.keysOf(e), "/"), e.prefix, e.origin}
		seen := c.choices[chosen]
		if seen.lastFrom != e.from {
			seen.lastRows = 0
		}
		c.choices[chosen] = dates{rows: seen.rows + 1, lastFrom: e.from, lastRows: seen.lastRows + 1}
	}
	return c
}

// keysOf returns those of an entry as text.
func (t *Table) keysOf(e *entry) (keys []string) {
	if len(t.keys) == 0 {
		return nil
	}
	row := t.recordOf(e)
	for _, column := range t.keys {
		keys = append(keys, row.At(column).String())
	}
	return keys
}

// Shrinkage is how a table's content falls short of an earlier one.
type Shrinkage struct {
	// Any means that it has lost something, however little, or may not be complete yet.
	Any bool
	// Doubt, if set, says why it seems to have been cut short. It reads on from the table's name.
	Doubt string
}

// Since compares a census with that of the content that the table had before.
func (c *Census) Since(before *Census) Shrinkage {
	if c.notices != nil && before.notices != nil {
		return c.noticesSince(before)
	}
	var s Shrinkage
	for _, l := range c.lossesSince(before) {
		s.Any = s.Any || len(l.lost) > 0
		if l.isTooMuch() {
			s.Doubt = l.String()
			return s
		}
	}
	if doubt := c.text.doubtOfLastLine(before.text); doubt != "" {
		return Shrinkage{Any: true, Doubt: doubt}
	}
	return s
}

// loss is those of a table's keys or prefixes that have gone.
type loss struct {
	what string
	lost []string
	of   int
}

func (l loss) isTooMuch() bool { return 100*len(l.lost) > maxLossPercent*l.of }

func (l loss) String() string {
	slices.Sort(l.lost)
	distinct := slices.Compact(slices.Clone(l.lost))
	names := strings.Join(distinct[:min(len(distinct), maxNamed)], ", ")
	if more := len(distinct) - maxNamed; more > 0 {
		names += fmt.Sprintf(" and %d more, up to %s", more, l.lost[len(l.lost)-1])
	}
	if names != "" { // the rows of a table with no keys have none
		names = " (" + names + ")"
	}
	return fmt.Sprintf("has lost %d of its %d %s%s", len(l.lost), l.of, l.what, names)
}

func (c *Census) lossesSince(before *Census) []loss {
	losses := c.lostChoices(before)
	if !c.choosesAs(before) {
		return losses
	}
	if !c.countsRows || c.hasSets {
		losses = append(losses, c.lostLatestRows(before))
	}
	if c.countsRows {
		losses = append(losses, c.lostRows(before))
	}
	return losses
}

// choosesAs is false if the workflow now chooses rows by other columns.
func (c *Census) choosesAs(before *Census) bool {
	return c.keyColumns == before.keyColumns && c.hasPrefix == before.hasPrefix && c.hasOrigin == before.hasOrigin
}

func (c *Census) lostChoices(before *Census) (losses []loss) {
	if c.keyColumns > 0 && c.keyColumns == before.keyColumns {
		losses = append(losses, c.lostNames(before, "keys", func(ch choice) string { return ch.key }))
	}
	if c.hasPrefix && before.hasPrefix {
		losses = append(losses, c.lostNames(before, "prefixes", func(ch choice) string { return ch.prefix }))
	}
	if !c.choosesAs(before) {
		return losses
	}
	if c.hasOrigin {
		losses = append(losses, c.lostNames(before, "pairs of prefix and origin", choice.String))
	} else if c.keyColumns > 0 && c.hasPrefix {
		losses = append(losses, c.lostNames(before, "pairs of key and prefix", choice.String))
	}
	return losses
}

func (ch choice) String() string {
	if ch.key == "" && ch.prefix == "" {
		return "the only one"
	}
	name := strings.TrimSpace(ch.key + " " + ch.prefix)
	if ch.origin != "" {
		name += " from " + ch.origin
	}
	return name
}

func (c *Census) lostNames(before *Census, what string, nameOf func(choice) string) loss {
	names := map[string]bool{}
	for chosen := range before.choices {
		names[nameOf(chosen)] = true
	}
	of := len(names)
	for chosen := range c.choices {
		delete(names, nameOf(chosen))
	}
	return loss{what, slices.Collect(maps.Keys(names)), of}
}

// lostLatestRows finds what a cut takes from a deck whose new prices stand below its old ones.
// Rows that have merely expired may go.
func (c *Census) lostLatestRows(before *Census) loss {
	l := loss{what: "latest rows", of: len(before.choices)}
	for chosen, was := range before.choices {
		if now := c.choices[chosen]; now.rows == 0 || now.rows < was.rows && now.lastFrom < was.lastFrom {
			l.lost = append(l.lost, chosen.String())
		}
	}
	return l
}
