package table

import (
	"errors"
	"slices"
)

// Load replaces the rows with those in content, the bytes of the table's file or the bundle of its folder.
// It takes all of them or none. Each line of the error is PATH:LINE: cause; fix.
func (t *Table) Load(content []byte) error {
	entries, err := t.parse(content)
	if err == nil {
		t.index = t.newIndex(entries)
	}
	return err
}

// Count returns how many rows Load would take, or its error, and changes nothing.
func (t *Table) Count(content []byte) (int, error) {
	entries, err := t.parse(content)
	return len(entries), err
}

func (t *Table) parse(content []byte) ([]*entry, error) {
	if t.mistakes != nil {
		return nil, t.mistakes
	}
	if t.IsFolder() {
		h, err := t.readFolder(content)
		if err != nil {
			return nil, err
		}
		return h.entries(), nil
	}
	entries, faults := t.file.parse(content)
	if faults != nil {
		return nil, faults
	}
	return entries, nil
}

// parse returns the entries of one file, in the order of compareEntries.
func (s *source) parse(content []byte) ([]*entry, Faults) {
	var found Faults
	entries := s.readEntries(content, &found)
	if len(entries) == 0 && len(found) == 0 && !s.HasSeveral() {
		found.add(1, errors.New("the table has no rows; add some below the header"))
	}
	if !s.settings.AsDialled {
		checkExitCodes(entries, &found)
	}
	if s.groupsRows() {
		s.checkGroups(entries, &found)
	} else {
		slices.SortFunc(entries, compareEntries)
		s.checkPeriods(entries, &found)
	}
	if len(found) > 0 {
		return nil, found.firstIn(s.path)
	}
	return entries, nil
}
