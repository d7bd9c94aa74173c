package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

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
}

// fetch asks one broker for its partitions. It speaks the protocol, since the client's own
// Fetch takes a single partition, and does not say which transactions were aborted.
func (f fetcher) fetch(ctx context.Context, led []*partition) error {
	// Those that come last get nothing once the answer is full.
	rand.Shuffle(len(led), func(i, j int) { led[i], led[j] = led[j], led[i] })
	asked, byID := fetch.RequestTopic{Topic: f.topic}, map[int32]*partition{}
	for _, p := range led {
		byID[int32(p.id)] = p
		asked.Partitions = append(asked.Partitions, fetch.RequestPartition{
			Partition: int32(p.id), FetchOffset: p.next, PartitionMaxBytes: partitionBytes, CurrentLeaderEpoch: -1, LogStartOffset: -1,
		})
	}
	message, err := f.client.Transport.RoundTrip(ctx, f.client.Addr, &fetch.Request{
		ReplicaID: -1, SessionEpoch: -1, MaxBytes: brokerBytes, IsolationLevel: int8(kafka.ReadCommitted), Topics: []fetch.RequestTopic{asked},
	})
	if err != nil {
		return err
	}
	answer := message.(*fetch.Response)
	if answer.ErrorCode != 0 {
		return kafka.Error(answer.ErrorCode)
	}
	for _, topic := range answer.Topics {
		for _, found := range topic.Partitions {
			if p := byID[found.Partition]; p != nil {
				if failure := f.take(ctx, p, found); failure != nil {
					err = errors.Join(err, fmt.Errorf("%s: %w", p.key, failure))
				}
			}
		}
	}
	return err
}

func (f fetcher) take(ctx context.Context, p *partition, found fetch.ResponsePartition) error {
	switch code := kafka.Error(found.ErrorCode); code {
	case 0:
	case kafka.OffsetOutOfRange:
		return f.skipLost(ctx, p)
	default:
		return code
	}
	lines, next, err := readCommitted(found, p.next)
	switch more := next < found.LastStableOffset; {
	case err != nil:
		return err
	case len(lines) > 0:
		f.scan.Ready = append(f.scan.Ready, p.offer(lines, next, more))
		return nil
	case more:
		f.awaitNextFetch(p)
	}
	p.next = next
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
			return agent.Fatal(fmt.Errorf("it has been read up to the offset %d, but now ends at %d; if the topic was made anew, give the agent another name to read it from its start",
				p.next, kept.LastOffset))
		case p.next < kept.FirstOffset && p.committed != unmarked:
			f.scan.Warnings = append(f.scan.Warnings, fmt.Sprintf("%s: the offsets %d to %d were deleted before they were read", p.key, p.next, kept.FirstOffset-1))
		}
		p.next = max(p.next, kept.FirstOffset)
	}
	f.awaitNextFetch(p)
	return nil
}

// readCommitted returns the lines of the messages from an offset on, and the offset after
// them. It leaves out aborted transactions, and the markers that end transactions.
func readCommitted(found fetch.ResponsePartition, from int64) (lines []byte, next int64, err error) {
	stream, _ := found.RecordSet.Records.(*protocol.RecordStream)
	if stream == nil {
		return nil, from, nil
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
	next = from + 1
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
			offset, value, err := readMessage(batch)
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, from, err
			}
			if next = max(next, offset+1); delivers && offset >= from {
				lines = appendLine(lines, offset, value)
			}
		}
	}
	return lines, next, nil
}

func readMessage(batch protocol.RecordReader) (offset int64, value []byte, err error) {
	record, err := batch.ReadRecord()
	if err != nil {
		return 0, nil, err
	}
	if record.Key != nil {
		defer record.Key.Close()
	}
	if record.Value != nil {
		defer record.Value.Close()
		if record.Value.Len() > 0 {
			value, err = protocol.ReadAll(record.Value)
		}
	}
	return record.Offset, value, err
}
