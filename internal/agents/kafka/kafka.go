// Package kafka is the collector that reads a topic, one line or frame for each message. It joins no
// consumer group: its offsets commit in the ledger, with the batch.
package kafka

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"github.com/segmentio/kafka-go"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/connect/broker"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/pkg/agent"
)

// Settings configures the Kafka collector.
type Settings struct {
	Connection string `yaml:"connection" required:"true" doc:"The Kafka."`
	Topic      string `yaml:"topic" required:"true" doc:"The topic, all of whose partitions are read."`
}

// Factory makes Kafka collectors.
var Factory = agent.Define("kafka", func(s Settings) *collector { return &collector{Settings: s} }).
	WithSummary("Collects the messages of a Kafka topic.")

type collector struct {
	Settings
	cluster *broker.Cluster
	// partitions holds a *partition under each source's key.
	partitions sync.Map
	// framed means that the messages are binary, and go on as frames and not as lines.
	framed bool
}

// partition is how far one has been fetched. Open reads only its page.
type partition struct {
	id  int
	key string
	// committed is the offset in its mark, or unmarked. next is where to fetch, which is
	// further on if nothing lies between that is to be delivered.
	committed, next int64
	// anchor is that of its mark, and checked means that the broker has been asked for it.
	anchor  *anchor
	checked bool
	// lost holds what retention has deleted between committed and next.
	lost []agent.Unread
	// page holds what has been fetched and has not committed.
	page atomic.Pointer[page]
}

const unmarked = -1

type page struct {
	source agent.Source
	lines  []byte
}

// note is what a mark keeps of a page.
type note struct {
	Next int64 `json:"next"`
	// Checksum tells the page from another fetch of the same offsets.
	Checksum uint64  `json:"checksum"`
	Anchor   *anchor `json:"anchor,omitempty"`
}

func (c *collector) Configure(config agent.Config) (err error) {
	c.cluster, err = broker.Find(config, c.Connection, c.Topic)
	return err
}

// FrameMessages implements [message.Framer].
func (c *collector) FrameMessages() { c.framed = true }

// SendsMessages implements [message.Sender].
func (c *collector) SendsMessages() bool { return c.framed }

// Streams implements [agent.Streamer].
func (c *collector) Streams() {}

// Scan retries after a transient error only if it has nothing else, so that one broker holds up no other.
func (c *collector) Scan(ctx context.Context, marks []agent.Mark) (scan agent.Scan, err error) {
	scan.Idle = c.Topic + " has no new message"
	_ = retry.Briefly(ctx, func() error { // which returns err or nil
		scan.Waiting = nil
		err = c.cluster.Do(ctx, func(ctx context.Context, client *kafka.Client) error { return c.scanOnce(ctx, client, marks, &scan) })
		if len(scan.Ready) > 0 {
			return nil
		}
		return err
	})
	for _, p := range c.partitions.Range {
		scan.Unread = append(scan.Unread, p.(*partition).lost...)
	}
	return scan, err
}

// scanOnce costs one fetch from each broker, and none for a partition whose page is under way.
func (c *collector) scanOnce(ctx context.Context, client *kafka.Client, marks []agent.Mark, scan *agent.Scan) error {
	listed, err := broker.Partitions(ctx, client, c.Topic)
	if err != nil {
		return err
	}
	byLeader := map[int][]*partition{}
	for _, l := range listed {
		p, err := c.follow(l.ID, marks)
		if err != nil {
			return err
		}
		if waiting := p.page.Load(); waiting != nil {
			source := waiting.source
			source.More = true // it was fetched some time ago
			scan.Ready = append(scan.Ready, source)
		} else {
			byLeader[l.Leader.ID] = append(byLeader[l.Leader.ID], p)
		}
	}
	for _, led := range byLeader {
		err = errors.Join(err, fetcher{client, c.Topic, scan, c.framed}.fetch(ctx, led))
	}
	return err
}

// follow brings a partition up to its mark.
func (c *collector) follow(id int, marks []agent.Mark) (*partition, error) {
	key := fmt.Sprint(c.Topic, "-", id)
	known, _ := c.partitions.LoadOrStore(key, &partition{id: id, key: key, committed: unmarked})
	p, n := known.(*partition), note{Next: unmarked}
	if i := slices.IndexFunc(marks, func(m agent.Mark) bool { return m.Key == key }); i >= 0 {
		if err := json.Unmarshal(marks[i].Note, &n); err != nil {
			return nil, agent.Fatal(fmt.Errorf("the stored offset of %s is damaged: %w", key, err))
		}
	}
	if n.Next != p.committed {
		p.committed, p.next = n.Next, max(n.Next, 0)
		p.anchor = n.Anchor
		p.lost = nil
		p.page.Store(nil)
	}
	return p, nil
}

// offer makes a page of what has been read.
func (p *partition) offer(read reading, more bool) agent.Source {
	text, _ := json.Marshal(note{Next: read.next, Checksum: xxhash.Sum64(read.lines), Anchor: read.last.anchor()}) // a plain struct cannot fail
	source := agent.Source{Key: p.key, Name: p.key, Note: text, Size: int64(len(read.lines)), More: more}
	p.page.Store(&page{source, read.lines})
	return source
}

// Open implements [agent.Collector].
func (c *collector) Open(_ context.Context, source agent.Source) (io.ReadCloser, error) {
	if known, found := c.partitions.Load(source.Key); found {
		if p := known.(*partition).page.Load(); p != nil && bytes.Equal(p.source.Note, source.Note) {
			return io.NopCloser(bytes.NewReader(p.lines)), nil
		}
	}
	return nil, fmt.Errorf("the messages have been fetched anew: %w", fs.ErrNotExist)
}

// Dispose leaves the messages to the topic's retention.
func (c *collector) Dispose(context.Context, agent.Source) error { return nil }

func (c *collector) Close() error { return c.cluster.Close() }

// Locate implements [agent.Locator].
func (c *collector) Locate(system agent.System) agent.Location {
	return agent.Location{Place: connect.PlaceOf(system, c.Connection) + "/" + c.Topic}
}
