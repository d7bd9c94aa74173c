package redis

import (
	"context"
	"crypto/aes"
	"encoding/binary"
	"fmt"
	"log/slog"
	"strconv"

	"github.com/redis/go-redis/v9"

	keystore "github.com/weir/weir/internal/state/dedupe/redis"
)

// scrambler is what format 1 passed each key through.
var scrambler, _ = aes.NewCipher(make([]byte, 16)) // the size is valid

// MigrateKeys moves the duplicate keys that format 1 had in the ledger, if any are left, by handing them
// to store. It must succeed before any other work. Any number of processes may do it at once, or be killed in it.
func (l *Ledger) MigrateKeys(ctx context.Context, store func(context.Context, []keystore.Entry) error) error {
	migrating, err := l.step(ctx, "isMigrating").Bool()
	if err != nil || !migrating {
		return err
	}
	slog.InfoContext(ctx, "moving the duplicate keys from the ledger to the key store")
	err = l.eachPage(ctx, "#*", func(hashes []string) error { return l.moveKeys(ctx, hashes, store) })
	if err != nil {
		return fmt.Errorf("move the duplicate keys to the key store: %w", err)
	}
	err = l.eachPage(ctx, "keys:*:", func(sets []string) error { return l.adoptKeys(ctx, sets) })
	if err != nil {
		return fmt.Errorf("adopt the duplicate keys that were moved: %w", err)
	}
	return l.step(ctx, "endMigration").Err()
}

// moveKeys moves hashes that map keys to owners. After the prefix, each is named by a #
// and then its set's number and its own, as 4 bytes each.
func (l *Ledger) moveKeys(ctx context.Context, hashes []string, store func(context.Context, []keystore.Entry) error) error {
	pipe := l.client.Pipeline()
	contents := make([]*redis.MapStringStringCmd, len(hashes))
	for i, name := range hashes {
		contents[i] = pipe.HGetAll(ctx, name)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return explain(err)
	}
	var entries []keystore.Entry
	key := make([]byte, aes.BlockSize)
	for i, name := range hashes {
		set := binary.BigEndian.Uint32([]byte(name[len(l.options.Prefix+"#"):]))
		for scrambled, field := range contents[i].Val() {
			owner, err := strconv.ParseInt(field, 10, 64)
			if err != nil {
				return fmt.Errorf("read a key's owner: %w", err)
			}
			scrambler.Decrypt(key, []byte(scrambled))
			entries = append(entries, keystore.Entry{Bucket: int64(set), Score: owner * keystore.Turns, Key: string(key)})
		}
	}
	if err := store(ctx, entries); err != nil {
		return err
	}
	return explain(l.client.Del(ctx, hashes...).Err())
}

func (l *Ledger) adoptKeys(ctx context.Context, sets []string) error {
	for _, set := range sets {
		if err := l.step(ctx, "adoptKeys", set).Err(); err != nil {
			return err
		}
	}
	return nil
}
