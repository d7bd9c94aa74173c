package table

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/table/notice"
	"github.com/weir/weir/pkg/agent"
)

// Folder is the path of a folder of a carrier's notices.
type Folder string

// IsFolder reports whether the table's content is a [notice.Bundle].
func (t *Table) IsFolder() bool { return t.settings.Folder != "" }

// SetFolder changes where faults say that the notices are.
func (t *Table) SetFolder(path Folder) { t.settings.Folder = path }

// checkFolder returns the mistakes in the settings that are about notices.
func (t *Table) checkFolder() (err error) {
	given := t.settings
	switch {
	case !t.IsFolder() && (given.Full != nil || given.Partial != nil || given.Deletion != nil):
		return agent.Mistakef("", "full, partial and deletion are only for a folder of notices; set folder in place of file")
	case t.IsFolder() && len(given.Full) == 0:
		return agent.Mistakef("folder", `a folder needs the setting full, which says how an A-Z is named, such as "az_{date}*"`)
	}
	t.naming, err = notice.NewNaming(given.Full, given.Partial)
	return errors.Join(err, given.Deletion.check())
}

// issue is a notice with what its name says.
type issue struct {
	notice.File
	notice.Label
	path agent.Path
}

// compareIssues puts an A-Z before the partial notices that its name does not tell it from.
func compareIssues(a, b *issue) int {
	return cmp.Or(a.Compare(b.Label), cmp.Compare(bit(b.Full), bit(a.Full)), cmp.Compare(a.Name, b.Name))
}

// issuesOf reads the names of the folder's files.
func (t *Table) issuesOf(files []notice.File) (issues []*issue, _ error) {
	var found Faults
	for _, f := range files {
		path := agent.Path(filepath.Join(string(t.settings.Folder), f.Name))
		label, err := t.naming.Read(f.Name)
		if err != nil {
			found = append(found, Fault{Path: path, Cause: err})
		}
		issues = append(issues, &issue{f, label, path})
	}
	if len(found) > 0 {
		return nil, found.first()
	}
	return issues, nil
}

// requireFullFirst refuses partial notices with nothing to change. Alone they would pass for a whole deck.
func (t *Table) requireFullFirst(issues []*issue) error {
	switch {
	case len(issues) == 0:
		return Faults{{Path: agent.Path(t.settings.Folder), Cause: errors.New("the folder has no notices; add the carrier's A-Z")}}
	case !issues[0].Full:
		return Faults{{Path: issues[0].path, Cause: errors.New("the notice is partial, and no A-Z comes before it; add the A-Z that it changes, or move it out of the folder")}}
	}
	return nil
}

// readFolder returns what the notices of a bundle come to.
func (t *Table) readFolder(bundle []byte) (*history, error) {
	files, err := notice.Unbundle(bundle)
	if err != nil {
		return nil, err
	}
	issues, err := t.issuesOf(files)
	if err != nil {
		return nil, err
	}
	return t.readIssues(issues)
}

// readIssues takes the notices in any order.
func (t *Table) readIssues(issues []*issue) (*history, error) {
	issues = slices.SortedFunc(slices.Values(issues), compareIssues)
	if err := t.requireFullFirst(issues); err != nil {
		return nil, err
	}
	h := newHistory(t)
	var found Faults
	for _, n := range issues {
		faults, err := t.readIssue(n, h)
		if err != nil {
			return nil, err
		}
		found = append(found, faults...)
	}
	if len(found) > 0 {
		return nil, found.first()
	}
	return h, t.checkWhole(h)
}

// readIssue adds a notice to a history, or returns its faults.
func (t *Table) readIssue(n *issue, h *history) (Faults, error) {
	s, err := t.newSource(n.path, n.Full)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.path, err)
	}
	date := s.dateOf(n)
	s.undated = date
	entries, faults := s.parse(n.Content)
	if len(faults) > 0 {
		return faults, nil
	}
	return h.add(n, date, entries), nil
}

// dateOf returns the start of a notice's day, in the zone of its rows.
func (s *source) dateOf(n *issue) int64 { return s.zone().Instant(n.Day).UnixMicro() }

func (s *source) zone() *localtime.Zone {
	if zoned, is := s.cells.(format.Zoned); is {
		return zoned.Zone()
	}
	return s.values.Zone()
}

// checkWhole finds what is wrong with notices that are each sound.
func (t *Table) checkWhole(h *history) error {
	if len(h.rows) == 0 {
		return Faults{{Path: agent.Path(t.settings.Folder), Cause: errors.New("the notices put no row in force; add an A-Z with prices")}}
	}
	with, without := h.withExitCode, h.withoutExitCode
	if t.settings.AsDialled || with.path == "" || without.path == "" {
		return nil
	}
	where := fmt.Sprintf("on line %d of %s", without.line, filepath.Base(string(without.path)))
	return Faults{{with.path, with.line, mixedExitCodes(with.code, without.code, where)}}
}
