package redis

import (
	"context"
	"encoding/json"
	"fmt"
	"math"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/state/dedupe"
	keystore "github.com/weir/weir/internal/state/dedupe/redis"
	"github.com/weir/weir/pkg/agent"
)

// ID implements [keystore.Ledger].
func (l *Ledger) ID() string { return l.id }

// BeginRound implements [keystore.Ledger].
func (l *Ledger) BeginRound(ctx context.Context, attempt agent.Attempt, set dedupe.Set, spans []keystore.Span) (keystore.Round, error) {
	window := math.Ceil(set.Window.Seconds())
	return decoded[keystore.Round](l.step(ctx, "beginRound", attempt.TxnID, attempt.Number, set.Agent, window, keystore.Turns, asJSON{spans}))
}

// EndRound implements [keystore.Ledger].
func (l *Ledger) EndRound(ctx context.Context, attempt agent.Attempt, set dedupe.Set, outcome keystore.Outcome) (keystore.Ruling, error) {
	return decoded[keystore.Ruling](l.step(ctx, "endRound", attempt.TxnID, attempt.Number, set.Agent, keystore.StampLife.Milliseconds(), asJSON{outcome}))
}

// NewStamp implements [keystore.Ledger].
func (l *Ledger) NewStamp(ctx context.Context) (keystore.Stamp, error) {
	return decoded[keystore.Stamp](l.step(ctx, "newStamp"))
}

// RecordStamp implements [keystore.Ledger].
func (l *Ledger) RecordStamp(ctx context.Context, stamp keystore.Stamp) error {
	return l.step(ctx, "recordStamp", keystore.StampLife.Milliseconds(), asJSON{stamp}).Err()
}

// Stamps implements [keystore.Ledger].
func (l *Ledger) Stamps(ctx context.Context) (keystore.Stamps, error) {
	return decoded[keystore.Stamps](l.step(ctx, "stamps"))
}

// Buckets implements [keystore.Ledger].
func (l *Ledger) Buckets(ctx context.Context) ([]int64, error) {
	return l.step(ctx, "buckets").Int64Slice()
}

func decoded[T any](reply *redis.Cmd) (value T, _ error) {
	text, err := reply.Text()
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return value, fmt.Errorf("read the ledger's reply: %w", err)
	}
	return value, nil
}
