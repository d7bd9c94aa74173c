package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"
	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/weir/weir/pkg/agent"
)

// anchor is the last message that was read of a partition. While the broker has the same one at
// that offset, the offsets after it mean what they did.
type anchor struct {
	Offset   int64  `json:"offset"`
	Checksum uint64 `json:"checksum"`
}

const madeAnew = "if the topic was made anew, give the agent another name and run with --allow-state-change, to read it from its start"

func (m message) anchor() *anchor {
	digest := xxhash.New()
	fmt.Fprint(digest, m.milliseconds, ":")
	_, _ = digest.Write(m.value) // it never fails
	return &anchor{m.offset, digest.Sum64()}
}

// checkAnchor fails if a partition has another message in the place of its anchor.
func (f fetcher) checkAnchor(ctx context.Context, p *partition) error {
	if p.anchor == nil {
		return nil
	}
	// A broker gives the first batch whole, however little is asked for.
	answers, err := f.ask(ctx, []fetch.RequestPartition{request(p.id, p.anchor.Offset, 1)})
	if err != nil {
		return err
	}
	for _, found := range answers {
		if code := kafka.Error(found.ErrorCode); code != 0 && code != kafka.OffsetOutOfRange {
			return code
		}
		now, err := anchorAt(found, p.anchor.Offset)
		if err != nil {
			return err
		}
		if now != nil && *now != *p.anchor {
			return agent.Fatal(fmt.Errorf("the message at the offset %d is not the one that was read there; %s", now.Offset, madeAnew))
		}
	}
	p.checked = true
	return nil
}

// anchorAt returns nil if retention or compaction has removed the message.
func anchorAt(found fetch.ResponsePartition, offset int64) (*anchor, error) {
	stream, _ := found.RecordSet.Records.(*protocol.RecordStream)
	if stream == nil {
		return nil, nil
	}
	var there *anchor
	for _, batch := range stream.Records {
		for {
			m, err := readMessage(batch)
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, err
			}
			if m.offset == offset {
				there = m.anchor()
			}
		}
	}
	return there, nil
}
