package table

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

func (t *Table) folderCensus(bundle []byte) (*Census, error) {
	h, err := t.readFolder(bundle)
	if err != nil {
		return nil, err
	}
	return h.census(), nil
}

func (h *history) census() *Census {
	c := h.table.censusOf(h.entries())
	c.table = h.table
	c.notices = h.applied
	return c
}

// noticesSince compares two folders notice by notice. What a notice deletes by name is meant
// to go. It gives every doubt, since accepting the table lets all of them through.
func (c *Census) noticesSince(before *Census) (s Shrinkage) {
	var doubts []string
	gone := loss{what: "notices", of: len(before.notices)}
	for _, was := range before.notices {
		if c.noticeNamed(was.Name) == nil && !c.hasCopyOf(was, before) {
			gone.lost = append(gone.lost, was.Name)
		}
	}
	if gone.lost != nil {
		s.Any = true
		doubts = append(doubts, gone.String())
	}
	for _, n := range c.notices {
		was := before.noticeNamed(n.Name)
		if was != nil && bytes.Equal(was.Content, n.Content) {
			continue
		}
		// There is no telling how long a new notice is meant to be.
		s.Any = true
		if doubt := c.doubtOf(n, was, before); doubt != "" {
			doubts = append(doubts, fmt.Sprintf("has the notice %s, which %s", n.Name, doubt))
		}
	}
	s.Doubt = strings.Join(doubts, ", and ")
	return s
}

// hasCopyOf reports whether a notice has only been renamed, or was there twice.
func (c *Census) hasCopyOf(was *applied, before *Census) bool {
	return slices.ContainsFunc(c.notices, func(n *applied) bool {
		return bytes.Equal(n.Content, was.Content) && (n.Label == was.Label || before.noticeNamed(n.Name) == nil)
	})
}

func (c *Census) noticeNamed(name string) *applied {
	i := slices.IndexFunc(c.notices, func(n *applied) bool { return n.Name == name })
	if i < 0 {
		return nil
	}
	return c.notices[i]
}

// doubtOf says why a notice seems cut short. was is its earlier content, or nil if it is new.
func (c *Census) doubtOf(n, was *applied, before *Census) string {
	for _, l := range n.omissions {
		if l.isTooMuch() {
			return "is an A-Z that " + l.String()
		}
	}
	if was != nil {
		return c.table.noticeCensus(n).Since(before.table.noticeCensus(was)).Doubt
	}
	// The carrier's last notice of text shows whether it ends its lines.
	text := c.table.noticeText(n)
	for _, earlier := range slices.Backward(before.notices) {
		if model := before.table.noticeText(earlier); model.isText {
			return text.doubtOfLastLine(model)
		}
	}
	return ""
}

// noticeText and noticeCensus take a notice that has been read once, and so cannot fail.
func (t *Table) noticeText(n *applied) text {
	s, _ := t.newSource(n.path, n.Full)
	return s.textIn(n.Content)
}

func (t *Table) noticeCensus(n *applied) *Census {
	s, _ := t.newSource(n.path, n.Full)
	c, _ := s.census(n.Content)
	return c
}
