package redisdb

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// Forgets is what a server can do that answers before it has synced.
const Forgets = "forget a commit that it has acknowledged"

// Setting is one that a server must have, and what it can do otherwise.
type Setting struct{ Name, Value, Otherwise string }

// Safety is the settings with which a kind of server keeps all that it has acknowledged.
type Safety struct {
	Kind, File string
	Settings   []Setting
}

// The settings of Redis and Valkey, and those of Apache Kvrocks.
var (
	NoEviction = Setting{"maxmemory-policy", "noeviction", "evict keys"}

	Redis = Safety{"Redis", "redis.conf", []Setting{
		NoEviction, {"appendonly", "yes", Forgets}, {"appendfsync", "always", Forgets}, {"no-appendfsync-on-rewrite", "no", Forgets},
	}}
	Kvrocks = Safety{"Kvrocks", "kvrocks.conf", []Setting{
		{"rocksdb.write_options.sync", "yes", Forgets}, {"rocksdb.write_options.disable_wal", "no", Forgets},
	}}
)

// ErrHidden means that no setting is known to be wrong, but not all are known.
var ErrHidden = errors.New("the server does not show its settings")

// Check returns an error for each setting that is wrong, or else [ErrHidden] if it cannot read one.
func (s Safety) Check(ctx context.Context, client *redis.Client) (unsafe error) {
	hidden := false
	for _, want := range s.Settings {
		shown, err := client.ConfigGet(ctx, want.Name).Result()
		if err != nil && !IsForbidden(err) {
			return Explain("redis", err)
		}
		if found, isShown := shown[want.Name]; isShown {
			unsafe = errors.Join(unsafe, s.Compare(want, found))
		} else {
			hidden = true
		}
	}
	if hidden && unsafe == nil {
		return ErrHidden
	}
	return unsafe
}

// Compare returns an error with the remedy, unless a setting has been found as it must be.
func (s Safety) Compare(want Setting, found string) error {
	if found == want.Value {
		return nil
	}
	return fmt.Errorf("this %s can %s, since its %s is %s; put \"%[3]s %[5]s\" in %[6]s", s.Kind, want.Otherwise, want.Name, found, want.Value, s.File)
}
