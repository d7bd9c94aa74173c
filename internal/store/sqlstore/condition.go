package sqlstore

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

// condition gathers the terms of a WHERE, and their arguments.
type condition struct {
	terms []string
	args  sqldb.Args
	// hasTag is the part of a term that chooses the tags of a row e of entries.
	hasTag string
}

// add adds a term, which is followed by the placeholder of value, if it applies.
func (c *condition) add(applies bool, term string, value any) {
	if applies {
		c.terms = append(c.terms, term+" "+c.args.Add(value))
	}
}

func oneOf[T any](c *condition, column string, values []T) {
	if len(values) > 0 {
		c.terms = append(c.terms, column+" IN "+sqldb.List(&c.args, values))
	}
}

func (c *condition) among(column string, list []int64) {
	if len(list) > 0 {
		c.terms = append(c.terms, column+" IN "+numbers(list))
	}
}

// numbers formats a list that may be longer than a statement's parameters can.
func numbers(list []int64) string {
	return "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ", ") + ")"
}

// within returns the condition of a table that has the columns workflow, context and time.
func within(place store.Place, span store.Span, runColumn string) *condition {
	c := &condition{terms: []string{"true"}}
	c.add(place.Workflow != "", "workflow =", plain(place.Workflow))
	c.add(place.Context != "", "context =", plain(place.Context))
	c.among(runColumn, place.Runs)
	c.add(!span.From.IsZero(), "time >=", span.From.UnixMicro())
	c.add(!span.To.IsZero(), "time <", span.To.UnixMicro())
	return c
}

// plain makes what a user seeks fit a column of text. No name that is stored needs that.
func plain(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "?"), "?")
}

func (c *condition) String() string { return strings.Join(c.terms, " AND ") }

// paged ends a query: it chooses a page by the column that orders the list.
func (c *condition) paged(column string, page store.Page) string {
	return c.String() + pageBy(column, page)
}

// pageBy is what paged adds to a condition.
func pageBy(column string, page store.Page) string {
	limit := cmp.Or(int64(page.Limit), math.MaxInt64)
	if page.Newest {
		return fmt.Sprintf(` AND %s < %d ORDER BY %[1]s DESC LIMIT %[3]d`, column, cmp.Or(page.After, math.MaxInt64), limit)
	}
	return fmt.Sprintf(` AND %s > %d ORDER BY %[1]s LIMIT %[3]d`, column, page.After, limit)
}

// moment scans a column of time, in which 0 is no time.
type moment struct{ *time.Time }

func (m moment) Scan(column any) error {
	if micros, _ := column.(int64); micros != 0 {
		*m.Time = time.UnixMicro(micros).UTC()
	}
	return nil
}

// nullable stores "" as NULL, of which a unique column may have many.
func nullable(text string) any {
	if text == "" {
		return nil
	}
	return text
}
