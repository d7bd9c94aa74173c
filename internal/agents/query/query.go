// Package query is the collector that reads a table or a view by an increasing column, as
// JSON Lines. It remembers the values that it has passed over, since a row may yet commit there.
package query

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/connect/database"
	"github.com/weir/weir/pkg/agent"
)

// maxPage keeps the note, which lists a page's rows, well under a message of the bus.
const maxPage = 20_000

// Settings configures the SQL collector.
type Settings struct {
	Connection string        `yaml:"connection" required:"true" doc:"The database."`
	Table      string        `yaml:"table" required:"true" doc:"The table or view, as TABLE or SCHEMA.TABLE."`
	Cursor     string        `yaml:"cursor" required:"true" doc:"The column of unique whole numbers that are given out in rising order."`
	Page       int           `yaml:"page" default:"5000" doc:"The most rows in one batch."`
	Late       time.Duration `yaml:"late" default:"1m" doc:"The least time for which a value that was passed over is looked for."`
}

// Factory makes SQL collectors.
var Factory = agent.Define("query", func(s Settings) *collector { return &collector{Settings: s} }).
	WithSummary("Collects a database's new rows.")

type collector struct {
	Settings
	db *database.DB
	// latest is what Open returns, since the rows may have changed by then.
	latest atomic.Pointer[page]
}

// page is a source with its bytes.
type page struct {
	source agent.Source
	// follows is the mark that it goes on from.
	follows agent.Mark
	lines   []byte
	// unread is what the scan that read it has found out of reach.
	unread []agent.Unread
}

func (c *collector) Configure(config agent.Config) (err error) {
	c.db, err = database.Find(config, c.Connection)
	if c.Page < 1 || c.Page > maxPage {
		err = errors.Join(err, agent.Mistakef("page", "a page has 1 to %d rows, not %d", maxPage, c.Page))
	}
	return err
}

// Scan implements [agent.Collector].
func (c *collector) Scan(ctx context.Context, marks []agent.Mark) (scan agent.Scan, err error) {
	mark := agent.Mark{Key: c.Table + "/" + c.Cursor, Done: true}
	others := marks
	if i := slices.IndexFunc(marks, func(m agent.Mark) bool { return m.Key == mark.Key }); i >= 0 {
		mark = marks[i]
		others = slices.Concat(marks[:i], marks[i+1:])
	}
	latest := c.latest.Load()
	if source, unfinished := latest.rest(mark); unfinished {
		return agent.Scan{Ready: []agent.Source{source}, Unread: latest.unread}, nil
	}
	err = c.db.Do(ctx, func(pool *sql.DB) error {
		r := &reader{collector: c, ctx: ctx, pool: pool, others: others}
		if r.note, err = restore(mark); err == nil {
			scan, err = r.scan(mark)
		}
		if err != nil {
			return fmt.Errorf("the table %s: %w", c.Table, err)
		}
		return nil
	})
	return scan, err
}

// rest returns what has not committed of a page, unless the mark has left it behind.
func (p *page) rest(mark agent.Mark) (source agent.Source, unfinished bool) {
	if p == nil {
		return source, false
	}
	source = p.source
	source.More = true // it was read some time ago
	if bytes.Equal(mark.Note, source.Note) {
		source.From, source.Size = mark.Position, source.Size-mark.Position.Offset
		return source, !mark.Done
	}
	return source, reflect.DeepEqual(mark, p.follows)
}

// Open implements [agent.Collector].
func (c *collector) Open(_ context.Context, source agent.Source) (io.ReadCloser, error) {
	p := c.latest.Load()
	if p == nil || !bytes.Equal(p.source.Note, source.Note) {
		return nil, fmt.Errorf("the page has been read anew: %w", fs.ErrNotExist)
	}
	return io.NopCloser(bytes.NewReader(p.lines[source.From.Offset:])), nil
}

// Dispose leaves the rows as they are.
func (c *collector) Dispose(context.Context, agent.Source) error { return nil }

func (c *collector) Close() error { return c.db.Close() }

// Locate implements [agent.Locator].
func (c *collector) Locate(agent.System) agent.Location {
	return agent.Location{Place: c.db.Place() + "/" + c.Table}
}
