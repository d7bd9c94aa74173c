package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/bench/workload"
	"github.com/weir/weir/deploy/local"
)

const timedKeysWorkflow = `name: keys
vars: { in: in, out: out }
types:
  Event: { id: int, at: time }
agents:
  - disk: { dir: "${in}", renamed_when_complete: true }
  - decode: { format: csv, type: Event }
  - dedupe: { key: [id, at], time: at, window: 30d }
  - encode: csv
  - write: { dir: "${out}" }
`

const (
	keysPerFile   = 100_000
	keysPerSecond = 10
	// keysPerRepeat is how many records come for each that is sent twice.
	keysPerRepeat = 50
)

// smallKvrocks has caches that the first keys fill already. Those bound its memory, and by default take gigabytes.
var smallKvrocks = []string{"rocksdb.block_cache_size 32", "rocksdb.write_buffer_size 16", "rocksdb.max_write_buffer_number 2"}

// measureKeys shows what a duplicate key costs each kind of key store.
func measureKeys(ctx context.Context, o options, scratch string) (err error) {
	servers, err := local.StartServers(scratch, local.KafkaOptions{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, servers.Close()) }()
	b := keysBench{weir: o.weir, scratch: scratch, servers: servers, files: max(o.records/keysPerFile, 1)}
	if err := os.Mkdir(b.workflow(), 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(b.workflow(), "workflow.yaml"), []byte(timedKeysWorkflow), 0o666); err != nil {
		return err
	}
	for _, measure := range []func(context.Context) error{b.onRedis, b.onShards, b.onKvrocks} {
		if err := measure(ctx); err != nil {
			return err
		}
	}
	return nil
}

type keysBench struct {
	weir, scratch string
	servers       local.Servers
	files         int
}

func (b keysBench) workflow() string { return filepath.Join(b.scratch, "workflow") }

func (b keysBench) onRedis(ctx context.Context) error {
	for _, recent := range []bool{false, true} {
		server, err := local.StartRedis(b.scratch, local.RedisOptions{Recent: recent})
		if err != nil {
			return err
		}
		used, err := b.store(ctx, []string{server.Address}, b.files)
		server.Kill()
		if err != nil {
			return err
		}
		u, store := used[0], used[0].shards[0]
		fmt.Printf("Redis %s, %d keys: %.2f µs and %.0f bytes a key; the ledger %.2f µs a key\n",
			store.version, u.keys, u.perKey(store), store.heap/float64(u.keys), u.perKey(u.ledger))
	}
	return nil
}

func (b keysBench) onShards(ctx context.Context) error {
	cluster, err := local.StartRedisCluster(ctx, b.scratch, 3, local.RedisOptions{Recent: true})
	if err != nil {
		return err
	}
	defer cluster.Kill()
	used, err := b.store(ctx, cluster.Addresses(), b.files)
	if err != nil {
		return err
	}
	var costs []float64
	var sum float64
	for _, shard := range used[0].shards {
		costs = append(costs, used[0].perKey(shard))
		sum += used[0].perKey(shard)
	}
	fmt.Printf("three shards, %d keys: %.2f µs a key, of which the busiest has %.0f%%\n", used[0].keys, sum, 100*slices.Max(costs)/sum)
	return nil
}

func (b keysBench) onKvrocks(ctx context.Context) error {
	server, err := local.StartKvrocks(b.scratch, smallKvrocks...)
	if err != nil {
		return err
	}
	defer server.Kill()
	few := max(b.files/4, 1)
	used, err := b.store(ctx, []string{server.Address}, few, 10*few)
	if err != nil {
		return err
	}
	for _, u := range used {
		fmt.Printf("Kvrocks %s, %d keys: %.1f µs a key, %.0f MB of memory\n", u.shards[0].version, u.keys, u.perKey(u.shards[0]), u.shards[0].resident/1e6)
	}
	fmt.Printf("Kvrocks at ten times the keys: %.2f times the memory\n", used[1].shards[0].resident/used[0].shards[0].resident)
	return nil
}

// keysUse is what the servers have taken for some keys.
type keysUse struct {
	keys   int
	ledger serverUse
	shards []serverUse
}

// perKey returns microseconds of CPU.
func (u keysUse) perKey(s serverUse) float64 { return s.seconds * 1e6 / float64(u.keys) }

// store runs a new cluster on a key store until it has had each of some numbers of files, and returns the use up to each.
func (b keysBench) store(ctx context.Context, addresses []string, totals ...int) (used []keysUse, _ error) {
	stack, err := local.NewStack(ctx, b.scratch, b.servers, local.StackOptions{Weir: b.weir, Env: []string{
		"WEIR_KEYS_ADDRESSES=" + strings.Join(addresses, ","), fmt.Sprint("WEIR_KEYS_CLUSTER=", len(addresses) > 1),
	}})
	if err != nil {
		return nil, err
	}
	defer stack.Kill()
	if err := stack.Up(ctx, nil); err != nil {
		return nil, err
	}
	if said, err := stack.Command(ctx, "deploy", b.workflow()).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, said)
	}
	before, err := b.readUse(ctx, addresses)
	if err != nil {
		return nil, err
	}
	done := 0
	for _, total := range totals {
		if err := runKeys(ctx, stack, done, total); err != nil {
			return nil, err
		}
		done = total
		after, err := b.readUse(ctx, addresses)
		if err != nil {
			return nil, err
		}
		for i := range after {
			after[i].seconds -= before[i].seconds
			after[i].heap -= before[i].heap
		}
		used = append(used, keysUse{total * keysPerFile, after[0], after[1:]})
	}
	return used, nil
}

// runKeys writes the files from one number up to another, has them processed, and checks the counts.
func runKeys(ctx context.Context, stack *local.Stack, from, to int) error {
	in := filepath.Join(stack.DataDir, "in")
	for file := from; file < to; file++ {
		if err := writeTimedIDs(in, file); err != nil {
			return err
		}
	}
	printed, err := stack.Command(ctx, "start", "keys", "--wait", "--json", "--var", "in="+in, "--var", "out="+filepath.Join(stack.DataDir, "out")).Output()
	keys := (to - from) * keysPerFile
	want := workload.Counts{In: keys + keys/keysPerRepeat, Out: keys, Duplicates: keys / keysPerRepeat}
	var got workload.Counts
	if err != nil || json.Unmarshal(printed, &got) != nil || got != want {
		return errors.Join(err, fmt.Errorf("expected the counts %+v, but the run printed %s", want, printed))
	}
	return nil
}

// writeTimedIDs writes records in the order of their times, among which some from earlier in the file come again.
func writeTimedIDs(dir string, file int) error {
	first := time.Date(2026, 3, 26, 0, 0, 0, 0, time.UTC)
	content := []byte("id,at\n")
	add := func(id int) {
		content = fmt.Appendf(content, "%d,%s\n", id, first.Add(time.Duration(id/keysPerSecond)*time.Second).Format(time.RFC3339))
	}
	for i := range keysPerFile {
		add(file*keysPerFile + i)
		if i%keysPerRepeat == 0 {
			add(file*keysPerFile + max(i-10_000, i/2))
		}
	}
	return os.WriteFile(filepath.Join(dir, fmt.Sprintf("%06d.csv", file)), content, 0o666)
}

// serverUse is what a server says of itself.
type serverUse struct {
	version                 string
	seconds, heap, resident float64
}

// readUse asks the ledger, and then each server of the key store.
func (b keysBench) readUse(ctx context.Context, addresses []string) (all []serverUse, _ error) {
	servers := []*redis.Options{{Addr: b.servers.Redis.Address, Password: b.servers.Redis.Password()}}
	for _, address := range addresses {
		servers = append(servers, &redis.Options{Addr: address})
	}
	for _, server := range servers {
		client := redis.NewClient(server)
		info := client.InfoMap(ctx)
		if err := errors.Join(info.Err(), client.Close()); err != nil {
			return nil, err
		}
		number := func(section, item string) float64 {
			value, _ := strconv.ParseFloat(info.Item(section, item), 64) // Kvrocks has no heap to show
			return value
		}
		all = append(all, serverUse{
			version:  cmp.Or(info.Item("Server", "kvrocks_version"), info.Item("Server", "redis_version")),
			seconds:  number("CPU", "used_cpu_user") + number("CPU", "used_cpu_sys"),
			heap:     number("Memory", "used_memory"),
			resident: number("Memory", "used_memory_rss"),
		})
	}
	return all, nil
}
