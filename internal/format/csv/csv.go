// Package csv reads and writes rows of separated cells under a header, as RFC 4180
// and spreadsheets write them. It knows nothing of what the rows mean.
package csv

import (
	"errors"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Format is CSV. With no type, each column is a string field.
var Format = format.Format{Name: "csv", Extension: "csv", Goal: wrapping.Text, NewDecoder: newDecoder, NewEncoder: newEncoder}

// checkCells returns a mistake in setting for each column of a type that a cell cannot hold.
func checkCells(t *udr.Type, columns []udr.Field, setting string) error {
	if len(columns) == 0 {
		return agent.Mistakef(setting, "csv needs records with at least one field, and %s has none", t)
	}
	var mistakes []error
	for _, field := range columns {
		if !scalar.Fits(field.Type) {
			mistakes = append(mistakes, agent.Mistakef(setting,
				"a csv cell cannot hold %s.%s, which is a %s; use a flat type, or the format jsonl", t, field.Name, field.Type.Kind()))
		}
	}
	return errors.Join(mistakes...)
}
