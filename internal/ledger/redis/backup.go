package redis

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/ledger"
	keystore "github.com/weir/weir/internal/state/dedupe/redis"
)

// dumped is a page of keys, with what DUMP makes of each.
type dumped struct {
	Keys, Values []string
}

// eachPage shows visit all keys that match a pattern after the prefix, some of them perhaps twice.
func (l *Ledger) eachPage(ctx context.Context, pattern string, visit func(keys []string) error) error {
	for cursor := uint64(0); ; {
		keys, next, err := l.client.Scan(ctx, cursor, l.options.Prefix+pattern, 1000).Result()
		err = explain(err)
		if err == nil && len(keys) > 0 {
			err = visit(keys)
		}
		cursor = next
		if err != nil || cursor == 0 {
			return err
		}
	}
}

// Backup writes the whole ledger, but no key store that shares its server. No service may be working.
func (l *Ledger) Backup(ctx context.Context, to io.Writer) error {
	encoder := gob.NewEncoder(to)
	return l.eachPage(ctx, "*", func(keys []string) error {
		pipe, page := l.client.Pipeline(), dumped{}
		for _, key := range keys {
			if key != l.options.Prefix+"board" && !strings.HasPrefix(key, l.options.Prefix+keystore.Namespace) {
				pipe.Dump(ctx, key)
				page.Keys = append(page.Keys, key)
			}
		}
		replies, err := pipe.Exec(ctx)
		for _, reply := range replies {
			page.Values = append(page.Values, reply.(*redis.StringCmd).Val())
		}
		if err != nil {
			return explain(err)
		}
		return encoder.Encode(page)
	})
}

// Restore replaces the ledger by what Backup wrote. It must be opened anew after that.
func (l *Ledger) Restore(ctx context.Context, from io.Reader) error {
	if err := l.empty(ctx); err != nil {
		return err
	}
	identityKey, identity := l.options.Prefix+"identity", ""
	for decoder := gob.NewDecoder(from); ; {
		var page dumped
		if err := decoder.Decode(&page); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		pipe := l.client.Pipeline()
		for i, key := range page.Keys {
			switch {
			case !strings.HasPrefix(key, l.options.Prefix):
				return fmt.Errorf("the backup has the key %q, which does not start with %s", key, l.options.Prefix)
			case key == identityKey: // last, so that a part of a ledger is never taken for the whole
				identity = page.Values[i]
			default:
				pipe.RestoreReplace(ctx, key, 0, page.Values[i])
			}
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return explain(err)
		}
	}
	_, err := l.client.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		tx.RestoreReplace(ctx, identityKey, 0, identity)
		tx.HIncrBy(ctx, identityKey, "last_txn", ledger.RestoreGap)
		tx.HDel(ctx, identityKey, replicasField) // they were another server's
		return nil
	})
	return explain(err)
}

// Impersonate replaces the ledger by an empty one that a store will take for the lost one.
func (l *Ledger) Impersonate(ctx context.Context, lost ledger.Identity) error {
	if err := l.empty(ctx); err != nil {
		return err
	}
	last := max(lost.LastTxnID, firstTxnID) + ledger.RestoreGap
	return explain(l.client.HSet(ctx, l.options.Prefix+"identity", "ledger", lost.ID, "format", format, "last_txn", last).Err())
}

func (l *Ledger) empty(ctx context.Context) error {
	remove := func(keys []string) error { return explain(l.client.Del(ctx, keys...).Err()) }
	if err := remove([]string{l.options.Prefix + "identity"}); err != nil {
		return err
	}
	return l.eachPage(ctx, "*", remove)
}
