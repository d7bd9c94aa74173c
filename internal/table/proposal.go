package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir/weir/internal/table/notice"
	"github.com/weir/weir/pkg/agent"
)

// Proposal is a table without a new notice, and with it.
type Proposal struct {
	// Warnings are what the changes alone do not show.
	Warnings []string

	table         *Table
	before, after []*entry
	// since is when the table with the notice begins. A file need not repeat the prices of the past.
	since int64
}

// Propose reads a new notice beside the table's present content, and changes nothing. For
// a table that is no folder, the notice is the file that is to replace that content.
func (t *Table) Propose(content []byte, path string, arrived []byte) (*Proposal, error) {
	if t.groupsRows() {
		return nil, fmt.Errorf("the table %s has several rows for a key, so it is no deck; compare its results with weir diff", t.name)
	}
	if t.IsFolder() {
		return t.proposeNotice(content, path, arrived)
	}
	return t.proposeFile(content, path, arrived)
}

func (t *Table) proposeFile(content []byte, path string, arrived []byte) (*Proposal, error) {
	before, err := t.parse(content)
	if err != nil {
		return nil, err
	}
	s, err := t.newSource(agent.Path(path), false)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	after, faults := s.parse(arrived)
	if faults != nil {
		return nil, faults
	}
	p := &Proposal{table: t, before: before, after: after, since: math.MaxInt64}
	for _, e := range after {
		p.since = min(p.since, e.from)
	}
	if slices.ContainsFunc(before, func(e *entry) bool { return e.from < p.since }) {
		p.Warnings = append(p.Warnings, fmt.Sprintf("the new file has no row for a record from before %s, as the table has now", momentOf(p.since).Format(time.RFC3339)))
	}
	p.noteDoubt(s.censusOfFile(after, arrived).Since(t.file.censusOfFile(before, content)))
	return p, nil
}

func (t *Table) proposeNotice(bundle []byte, path string, arrived []byte) (*Proposal, error) {
	proposed, err := t.issueAt(path, arrived)
	if err != nil {
		return nil, err
	}
	files, err := notice.Unbundle(bundle)
	if err != nil {
		return nil, err
	}
	present, err := t.issuesOf(files)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(present), func(n *issue) bool { return n.Name == proposed.Name })
	after, err := t.readIssues(append(slices.Clone(others), proposed))
	if err != nil {
		return nil, err
	}
	p := &Proposal{table: t, after: after.entries(), since: always.from}
	p.noteIdle(after, proposed)
	// A notice that is there already is left out, and so is a faulty one that it is to replace.
	present = slices.DeleteFunc(present, func(n *issue) bool { return n.Name == proposed.Name && bytes.Equal(n.Content, arrived) })
	for _, issues := range [][]*issue{present, others} {
		if before, err := t.readIssues(issues); err == nil {
			p.before = before.entries()
			p.noteDoubt(after.census().Since(before.census()))
			return p, nil
		}
	}
	p.Warnings = append(p.Warnings, "the folder has no deck without this notice")
	return p, nil
}

// issueAt reads the name of a notice that may lie anywhere.
func (t *Table) issueAt(path string, content []byte) (*issue, error) {
	name := filepath.Base(path)
	label, err := t.naming.Read(name)
	if notice.IsStray(name) {
		err = errors.New("a file with such a name is passed over, as hidden or temporary; rename it")
	}
	if err != nil {
		return nil, Faults{{Path: agent.Path(path), Cause: err}}
	}
	return &issue{notice.File{Name: name, Content: content}, label, agent.Path(path)}, nil
}

func (p *Proposal) noteDoubt(s Shrinkage) {
	if s.Doubt != "" {
		p.Warnings = append(p.Warnings, "the first run with this notice will ask you to accept the table, which "+s.Doubt)
	}
}

func (p *Proposal) noteIdle(h *history, proposed *issue) {
	i := slices.IndexFunc(h.applied, func(n *applied) bool { return n.issue == proposed })
	idle := h.applied[i].idle
	for _, e := range idle[:min(len(idle), maxNamed)] {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s:%d deletes %s, which is not in force", proposed.Name, e.line, p.table.describeChoice(e)))
	}
	if len(idle) > maxNamed {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s deletes %d more codes that are not in force", proposed.Name, len(idle)-maxNamed))
	}
}

// LoadBefore gives a table of the same columns the rows that there are without the notice.
func (p *Proposal) LoadBefore(into *Table) { into.index = into.newIndex(p.before) }

// LoadAsIfInForce is [Proposal.LoadBefore] with the notice's prices in force at all times.
// Only a change that is over by now keeps its dates.
func (p *Proposal) LoadAsIfInForce(into *Table, now time.Time) {
	var entries []*entry
	for before, after := range pairChoices(p.before, p.after) {
		steps := p.stepsOf(before, after)
		lasting := slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return s.to <= now.UnixMicro() })
		priced := slices.DeleteFunc(slices.Clone(lasting), func(s step) bool { return s.after == nil })
		switch {
		case len(steps) == 0:
			entries = append(entries, before...)
		case len(lasting) == 0:
			entries = append(entries, after...)
		case len(priced) > 0:
			final := *priced[len(priced)-1].after
			final.period = always
			entries = append(entries, &final)
		}
	}
	into.index = into.newIndex(entries)
}
