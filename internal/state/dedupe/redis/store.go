// Package redis keeps the duplicate keys of a cluster in a server that speaks Redis's protocol. It sends
// only plain commands on single keys, so that may be Redis, Valkey, a Redis Cluster or Apache Kvrocks.
//
// A key is a member of a sorted set, and its score names the owner that wrote it first. Only the
// ledger knows whether an owner is open, has committed or is dead, so a commit writes nothing here.
//
// A bucket is the keys of one agent in one slice, and has a sorted set in each lane. The ledger numbers
// buckets, owners and stamps, and never gives a number twice. So whatever removes a dead owner or a
// dropped bucket is right whenever it arrives, and however often.
package redis

import (
	"context"
	"strconv"

	"github.com/redis/go-redis/v9"
	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/infra/redisdb"
)

// Namespace follows the prefix and a colon in the name of all that is stored.
const Namespace = "dup:"

// laneTags are hash tags whose slots are evenly spaced, so that shards get equal shares. They are part of the stored layout.
var laneTags = [lanes]string{
	"100", "570", "446", "320", "750", "666", "540", "130", "6", "760", "310", "226",
	"276", "606", "730", "763", "426", "510", "636", "246", "886", "416", "520", "150",
}

const lanes = 24

func laneOf(key string) int { return int(xxh3.HashString(key) % lanes) }

// Options says where the keys are.
type Options struct {
	redisdb.Server
	// Cluster means that the server is a Redis Cluster.
	Cluster bool
	// Shared means that the server is the ledger's. The ledger then checks it, and waits for its disk and its replicas.
	Shared bool
	// Replicas is how many replicas must have a write before it counts. If it is nil, there must be none.
	Replicas *int
	// Durable is the word of the operator that a server which hides its settings keeps all that it acknowledges.
	Durable bool
	// Prefix starts every name.
	Prefix string
}

// Store implements [dedupe.Store].
type Store struct {
	client  redis.UniversalClient
	options Options
	ledger  Ledger
	// stem starts every name. It keeps apart the numbers of two ledgers.
	stem string
}

// New returns the keys of a ledger. It connects when it is first used.
func New(options Options, ledger Ledger) *Store {
	s := &Store{options: options, ledger: ledger, stem: options.Prefix + ":" + Namespace + ledger.ID()[:8] + ":"}
	if options.Cluster {
		s.client = options.ClusterClient()
	} else {
		s.client = options.Client()
	}
	return s
}

// Close closes the connections.
func (s *Store) Close() error { return s.client.Close() }

// place is one sorted set.
type place struct {
	bucket int64
	lane   int
}

func (s *Store) nameOf(p place) string { return s.inLane(p.lane, strconv.FormatInt(p.bucket, 10)) }

func (s *Store) inLane(lane int, name string) string {
	return s.stem + "{" + laneTags[lane] + "}:" + name
}

// masterOf returns the server that has a lane.
func (s *Store) masterOf(ctx context.Context, lane int) (*redis.Client, error) {
	if cluster, sharded := s.client.(*redis.ClusterClient); sharded {
		master, err := cluster.MasterForKey(ctx, s.stampsOf(lane))
		return master, explain(err)
	}
	return s.client.(*redis.Client), nil
}

// mastersOf returns the servers that have some lanes, each with one of those.
func (s *Store) mastersOf(ctx context.Context, some Lanes) (map[*redis.Client]int, error) {
	masters := map[*redis.Client]int{}
	for lane := range some.all() {
		master, err := s.masterOf(ctx, lane)
		if err != nil {
			return nil, err
		}
		masters[master] = lane
	}
	return masters, nil
}

// exec sends a pipeline, and returns the first error of its commands.
func exec(ctx context.Context, pipe redis.Pipeliner) error {
	_, err := pipe.Exec(ctx)
	return explain(err)
}

func explain(err error) error { return redisdb.Explain("key store", err) }
