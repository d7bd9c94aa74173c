// Package ecs is the collector that takes another workflow's open entries, as JSON Lines,
// and closes them once they have committed. Unlike other agents it reaches into the store.
package ecs

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// maxEntries is the most in one source.
const maxEntries = 20_000

// Settings configures the ECS collector.
type Settings struct {
	Workflow string `yaml:"workflow" required:"true" doc:"The workflow whose entries to take, in the same context."`
	Code     string `yaml:"code" required:"true" doc:"The error code of the entries."`
}

// Factory makes ECS collectors. entries is called only once a run has begun.
func Factory(entries func() store.ECS) agent.Factory {
	return agent.Define("ecs", func(s Settings) *collector { return &collector{Settings: s, entries: entries} }).
		WithSummary("Collects another workflow's rejects.")
}

type collector struct {
	Settings
	entries func() store.ECS
	context string
	// prefix starts the keys that this collector binds entries to.
	prefix string
}

func (c *collector) Configure(config agent.Config) error {
	c.context = config.System().Context()
	c.prefix = store.CollectorKey + config.Workflow().Name() + "/" + config.Name() + "/"
	if c.Workflow == config.Workflow().Name() {
		return agent.Mistakef("workflow", "a workflow cannot collect its own entries, which would come round for ever; use weir ecs replay")
	}
	return nil
}

// Scan binds the entries that are free. That changes nothing but who will send them.
func (c *collector) Scan(ctx context.Context, marks []agent.Mark) (scan agent.Scan, err error) {
	place := store.Place{Workflow: c.Workflow, Context: c.context}
	filter := store.Filter{Place: place, Code: c.Code, Kinds: []batch.EntryKind{batch.RecordEntry, batch.RawEntry}}
	for bound := 1; bound > 0; {
		if bound, err = c.entries().Bind(ctx, c.prefix+rand.Text(), filter, maxEntries); err != nil {
			return scan, err
		}
	}
	counts, err := c.entries().CountEntries(ctx, store.Filter{Place: store.Place{Context: c.context}, Bound: true})
	if err != nil {
		return scan, err
	}
	scan.Idle = fmt.Sprintf("%s has no open entry with the code %s", c.Workflow, c.Code)
	scan.Forget = slices.Clone(marks)
	for _, count := range counts {
		key := count.BoundTo
		if !strings.HasPrefix(key, c.prefix) || slices.ContainsFunc(scan.Ready, func(s agent.Source) bool { return s.Key == key }) {
			continue
		}
		source := agent.Source{Key: key, Name: "ecs-" + key[len(c.prefix):][:8], Resumable: true}
		if i := slices.IndexFunc(scan.Forget, func(m agent.Mark) bool { return m.Key == key }); i >= 0 {
			source.From = scan.Forget[i].Position
			scan.Forget = slices.Delete(scan.Forget, i, i+1)
		}
		if source.Size, err = c.write(ctx, key, io.Discard); err != nil {
			return agent.Scan{}, err
		}
		source.Size -= source.From.Offset
		if source.Size >= 0 {
			scan.Ready = append(scan.Ready, source)
		}
	}
	return scan, nil
}

// Open implements [agent.Collector].
func (c *collector) Open(ctx context.Context, source agent.Source) (io.ReadCloser, error) {
	reader, writer := io.Pipe()
	go func() {
		buffered := bufio.NewWriter(writer)
		size, err := c.write(ctx, source.Key, buffered)
		if err == nil && size == 0 {
			err = fmt.Errorf("the entries have been closed: %w", fs.ErrNotExist)
		}
		writer.CloseWithError(errors.Join(err, buffered.Flush()))
	}()
	if _, err := io.CopyN(io.Discard, reader, source.From.Offset); err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	return reader, nil
}

// Dispose implements [agent.Collector].
func (c *collector) Dispose(ctx context.Context, source agent.Source) error {
	return c.entries().CloseEntries(ctx, source.Key, 0)
}

// line is one entry, as the next agent decodes it.
type line struct {
	ID      int64           `json:"id"`
	Code    string          `json:"code"`
	Message string          `json:"message"`
	Agent   string          `json:"agent"`
	Source  string          `json:"source"`
	Line    int64           `json:"line"`
	Record  json.RawMessage `json:"record,omitempty"`
	// Bytes is hex, as the jsonl format writes bytes.
	Bytes string `json:"bytes,omitempty"`
}

func (c *collector) write(ctx context.Context, key string, to io.Writer) (size int64, err error) {
	var records codec.Decoder
	for entry, err := range c.entries().Entries(ctx, store.Filter{BoundTo: key, WithData: true}) {
		var content []byte
		if err == nil {
			content, err = store.ReadContent(ctx, c.entries(), entry)
		}
		if err != nil {
			return 0, err
		}
		l := line{ID: entry.ID, Code: entry.Cause().Code, Message: entry.Cause().Message, Agent: entry.Agent, Source: entry.Source, Line: entry.Line}
		if record, err := records.Decode(content); entry.Kind == batch.RecordEntry && err == nil {
			l.Record, _ = jsonl.Append(nil, record) // one that JSON cannot encode is given as bytes
		}
		l.Record = bytes.TrimSpace(l.Record)
		if len(l.Record) == 0 {
			l.Bytes = fmt.Sprintf("%x", content)
		}
		text, err := json.Marshal(l)
		if err == nil {
			_, err = to.Write(append(text, '\n'))
		}
		size += int64(len(text)) + 1
		if err != nil {
			return 0, err
		}
	}
	return size, nil
}
