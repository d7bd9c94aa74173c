package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"iter"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

// Logs implements [keyed.Rewriter].
func (l *Ledger) Logs(ctx context.Context, scope batch.Scope) ([]string, error) {
	logs, err := l.step(ctx, "logs", string(scope)).StringSlice()
	slices.Sort(logs)
	return slices.Compact(logs), err
}

// AllStates implements [keyed.Rewriter].
func (l *Ledger) AllStates(ctx context.Context, scope batch.Scope, log string) iter.Seq2[agent.State, error] {
	return func(yield func(agent.State, error) bool) {
		for cursor := ""; cursor != "0"; {
			found, err := l.step(ctx, "scanStates", string(scope), log, cmp.Or(cursor, "0")).StringSlice()
			if err != nil {
				yield(agent.State{}, err)
				return
			}
			cursor = found[0]
			states, _ := statesOf(found[1:], nil) // it only passes an error on
			for _, state := range states {
				if !yield(state, nil) {
					return
				}
			}
		}
	}
}

// Rewrite implements [keyed.Rewriter].
func (l *Ledger) Rewrite(ctx context.Context, scope batch.Scope, log string, changes keyed.Rewrite) error {
	var chunks, expected []byte
	var change batch.StateChange
	for _, c := range changes.Chunks {
		described, _ := asJSON{c.Chunk}.MarshalBinary() // it has come from JSON
		chunks = appendTexts(chunks, c.String(), strconv.FormatInt(c.Taken, 10), string(described), string(c.Data))
	}
	for _, s := range changes.States {
		expected = appendTexts(expected, s.Was.Key, s.Now.Key, strconv.FormatInt(s.Was.Records, 10), string(s.Was.Data))
		change.Drop = append(change.Drop, s.Was.Key)
		change.Keep = append(change.Keep, s.Now)
	}
	return l.step(ctx, "rewrite", rand.Text(), string(scope), log, batch.KindFlush.Collector(), chunks, expected, packChange(change)).Err()
}

func appendTexts(packed []byte, texts ...string) []byte {
	for _, text := range texts {
		packed = append(binary.BigEndian.AppendUint32(packed, uint32(len(text))), text...)
	}
	return packed
}

// ReplaceMark implements [ledger.Rewriter].
func (l *Ledger) ReplaceMark(ctx context.Context, scope batch.Scope, collector string, was, now agent.Mark) error {
	return l.step(ctx, "replaceMark", string(scope), collector, was.Key, asJSON{was}, asJSON{now}).Err()
}

// Purge implements [ledger.Rewriter]. The log and the snapshots are Redis's own, and a managed one lets no client renew them.
func (l *Ledger) Purge(context.Context) error { return nil }
