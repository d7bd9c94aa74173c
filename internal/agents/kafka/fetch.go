package kafka

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/weir/weir/internal/format/lines"
	frames "github.com/weir/weir/internal/record/message"
	"github.com/weir/weir/pkg/agent"
)

// The most bytes, as they are stored, that one fetch takes.
const (
	partitionBytes = 1 << 20
	brokerBytes    = 16 << 20
)

// fetcher adds what it finds to a scan.
type fetcher struct {
	client *kafka.Client
	topic  string
	scan   *agent.Scan
	framed bool
}

// fetch asks one broker for its partitions.
func (f fetcher) fetch(ctx context.Context, led []*partition) error {
	// Those that come last get nothing once the answer is full.
	rand.Shuffle(len(led), func(i, j int) { led[i], led[j] = led[j], led[i] })
	var asked []fetch.RequestPartition
	byID := map[int32]*partition{}
	for _, p := range led {
		byID[int32(p.id)] = p
		asked = append(asked, request(p.id, p.next, partitionBytes))
	}
	answers, err := f.ask(ctx, asked)
	for _, found := range answers {
		if p := byID[found.Partition]; p != nil {
			if failure := f.take(ctx, p, found); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", p.key, failure))
			}
		}
	}
	return err
}

func request(partition int, offset int64, bytes int32) fetch.RequestPartition {
	return fetch.RequestPartition{Partition: int32(partition), FetchOffset: offset, PartitionMaxBytes: bytes, CurrentLeaderEpoch: -1, LogStartOffset: -1}
}

// ask speaks the protocol, since the client's own Fetch takes a single partition, and does not
// say which transactions were aborted.
func (f fetcher) ask(ctx context.Context, asked []fetch.RequestPartition) (found []fetch.ResponsePartition, _ error) {
	reply, err := f.client.Transport.RoundTrip(ctx, f.client.Addr, &fetch.Request{
		ReplicaID: -1, SessionEpoch: -1, MaxBytes: brokerBytes, IsolationLevel: int8(kafka.ReadCommitted),
		Topics: []fetch.RequestTopic{{Topic: f.topic, Partitions: asked}},
	})
	if err != nil {
		return nil, err
	}
	answer := reply.(*fetch.Response)
	if answer.ErrorCode != 0 {
		return nil, kafka.Error(answer.ErrorCode)
	}
	for _, topic := range answer.Topics {
		found = append(found, topic.Partitions...)
	}
	return found, nil
}

func (f fetcher) take(ctx context.Context, p *partition, found fetch.ResponsePartition) error {
	switch code := kafka.Error(found.ErrorCode); code {
	case 0:
	case kafka.OffsetOutOfRange:
		return f.skipLost(ctx, p)
	default:
		return code
	}
	read, err := f.readCommitted(found, p.next)
	if err != nil {
		return err
	}
	// This comes after the fetch, so that it vouches for what that has brought.
	if read.next > p.next || !p.checked {
		if err := f.checkAnchor(ctx, p); err != nil {
			return err
		}
	}
	switch more := read.next < found.LastStableOffset; {
	case len(read.lines) > 0:
		f.scan.Ready = append(f.scan.Ready, p.offer(read, more))
		return nil
	case more:
		f.awaitNextFetch(p)
	}
	p.next = read.next
	return nil
}

// awaitNextFetch keeps a partition that has more from passing for one that has been read.
func (f fetcher) awaitNextFetch(p *partition) {
	f.scan.Waiting = append(f.scan.Waiting, agent.Wait{Name: p.key, Reason: "the next fetch", Until: time.Now()})
}

// skipLost goes on at the oldest offset that the broker has.
func (f fetcher) skipLost(ctx context.Context, p *partition) error {
	answer, err := f.client.ListOffsets(ctx, &kafka.ListOffsetsRequest{
		Topics: map[string][]kafka.OffsetRequest{f.topic: {kafka.FirstOffsetOf(p.id), kafka.LastOffsetOf(p.id)}},
	})
	if err != nil {
		return err
	}
	for _, kept := range answer.Topics[f.topic] {
		switch {
		case kept.Error != nil:
			return kept.Error
		case p.next > kept.LastOffset:
			return agent.Fatal(fmt.Errorf("it has been read up to the offset %d, but now ends at %d; %s", p.next, kept.LastOffset, madeAnew))
		case p.next < kept.FirstOffset && p.committed != unmarked:
			offsets := fmt.Sprintf("the offsets %d to %d", p.next, kept.FirstOffset-1)
			p.lost = append(p.lost, agent.Unread{
				ID: p.key + " " + offsets, Name: p.key, Lasting: true,
				Reason: "has lost " + offsets + ", which were deleted before they were read; have their producer send them again",
			})
		}
		p.next = max(p.next, kept.FirstOffset)
	}
	f.awaitNextFetch(p)
	return nil
}

// reading is what one fetch has brought of a partition.
type reading struct {
	lines []byte
	// last is the message of the last line, and next the offset after all that was fetched.
	last message
	next int64
}

// readCommitted returns the messages from an offset on. It leaves out aborted transactions,
// and the markers that end transactions.
func (f fetcher) readCommitted(found fetch.ResponsePartition, from int64) (read reading, _ error) {
	stream, _ := found.RecordSet.Records.(*protocol.RecordStream)
	if stream == nil {
		return reading{next: from}, nil
	}
	ahead := slices.SortedFunc(slices.Values(found.AbortedTransactions), func(a, b fetch.ResponseTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	aborting := map[int64]bool{} // by producer
	reach := func(offset int64) {
		for ; len(ahead) > 0 && ahead[0].FirstOffset <= offset; ahead = ahead[1:] {
			aborting[ahead[0].ProducerID] = true
		}
	}
	// The first batch covers from, even if compaction has taken that message out of it.
	read.next = from + 1
	for _, batch := range stream.Records {
		delivers := true
		switch b := batch.(type) {
		case *protocol.ControlBatch:
			reach(b.BaseOffset)
			delivers, aborting[b.ProducerID] = false, false
		case *protocol.RecordBatch:
			reach(b.BaseOffset)
			delivers = !b.Attributes.Transactional() || !aborting[b.ProducerID]
		}
		for {
			m, err := readMessage(batch)
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return read, err
			}
			read.next = max(read.next, m.offset+1)
			if delivers && m.offset >= from {
				read.lines = f.append(read.lines, m)
				read.last = m
			}
		}
	}
	return read, nil
}

// message is what weir reads of one.
type message struct {
	offset, milliseconds int64
	value                []byte
}

func readMessage(batch protocol.RecordReader) (m message, err error) {
	record, err := batch.ReadRecord()
	if err != nil {
		return m, err
	}
	m = message{offset: record.Offset, milliseconds: record.Time.UnixMilli()}
	if record.Key != nil {
		defer record.Key.Close()
	}
	if record.Value != nil {
		defer record.Value.Close()
		if record.Value.Len() > 0 {
			m.value, err = protocol.ReadAll(record.Value)
		}
	}
	return m, err
}

func (f fetcher) append(dst []byte, m message) []byte {
	if f.framed {
		return frames.Append(dst, m.value)
	}
	return appendLine(dst, m.offset, m.value)
}

// appendLine formats a message as exactly one line. One that a decoder would split, pass
// over or give up at is escaped, so that it is counted, and goes to ECS as one bad record.
func appendLine(dst []byte, offset int64, message []byte) []byte {
	line := bytes.TrimSuffix(bytes.TrimSuffix(message, []byte("\n")), []byte("\r"))
	if bytes.ContainsAny(line, "\r\n") && json.Valid(line) { // where they are only spacing
		line = bytes.ReplaceAll(bytes.ReplaceAll(line, []byte("\n"), []byte(" ")), []byte("\r"), []byte(" "))
	}
	blank := len(bytes.Trim(line, " \t\x00\x1a"+lines.ByteOrderMark)) == 0
	inUTF16 := bytes.HasPrefix(line, []byte("\xff\xfe")) || bytes.HasPrefix(line, []byte("\xfe\xff"))
	if blank || inUTF16 || bytes.ContainsAny(line, "\r\n") {
		return fmt.Appendf(dst, "not-one-line-at-offset-%d=%s\n", offset, url.QueryEscape(string(message)))
	}
	return append(append(dst, line...), '\n')
}
