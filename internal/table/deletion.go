package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Deletion is how a notice marks the rows whose codes it withdraws.
type Deletion struct {
	Column string   `yaml:"column" required:"true" doc:"The column that says what a row does."`
	Values []string `yaml:"values" required:"true" doc:"The words in it that delete the row's codes, in any case."`
	Others []string `yaml:"others" doc:"The words that give a price, beside the usual ones such as new and increase. Any other is a fault."`
}

// usualWords are those with which carriers mark a row that has a price.
var usualWords = []string{
	"new", "new code", "new rate", "add", "added", "increase", "increased", "rate increase", "decrease", "decreased", "rate decrease", "up", "down",
	"change", "changed", "update", "updated", "no change", "unchanged", "same", "current", "active",
}

func (d *Deletion) check() error {
	if d == nil {
		return nil
	}
	for _, word := range d.Values {
		if word == "" || hasWord(d.Others, word) {
			return agent.Mistakef("deletion.values", "%q cannot mark a deletion, since a row with a price may have it", word)
		}
	}
	return nil
}

func hasWord(words []string, text string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, text) })
}

// deletes reports whether a record of a notice withdraws its codes.
func (s *source) deletes(cells *udr.Record) (bool, error) {
	if s.mark == none {
		return false, nil
	}
	d := s.settings.Deletion
	word := strings.TrimSpace(cellText(cells.At(s.mark)))
	switch {
	case hasWord(d.Values, word) && s.validTo != none && s.textOf(cells.At(s.fields[s.validTo])) != "":
		return false, fmt.Errorf("the row deletes its codes and also has a %s, so two dates may end them; empty that cell, or the %s", s.settings.ValidTo, d.Column)
	case hasWord(d.Values, word):
		return true, nil
	case word != "" && !s.isMarkTyped() && !hasWord(d.Others, word) && !hasWord(usualWords, word):
		return false, fmt.Errorf("%s: %s may or may not delete the row's codes; add it to the values or the others of deletion", d.Column, format.Quote(word))
	}
	return false, nil
}

// isMarkTyped reports whether the mark is in a column such as the price's, which refuses any other word itself.
func (s *source) isMarkTyped() bool {
	column := slices.Index(s.fields, s.mark)
	return column >= 0 && s.row.Fields()[column].Type != udr.StringType
}
