package redis

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/infra/redisdb"
	"github.com/weir/weir/internal/infra/retry"
)

// ErrBehind means that the key store lacks something that it has acknowledged.
var ErrBehind = errors.New("has been emptied or replaced, or is behind the ledger, so duplicates could be delivered; " +
	"bring back its own files, restore a backup, or go on without the lost keys by weir restore --cluster --accept-lost-keys")

// Lanes is a set of lanes, with a bit for each.
type Lanes uint32

const allLanes Lanes = 1<<lanes - 1

func (l Lanes) has(lane int) bool { return l&(1<<lane) != 0 }

func (l Lanes) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for lane := range lanes {
			if l.has(lane) && !yield(lane) {
				return
			}
		}
	}
}

// Stamp is a number that follows a write in each of its lanes. A server that has it has all that came before it.
// So once the earlier stamps have been found there too, the ledger need only remember this one.
type Stamp struct {
	Number  int64  `json:"number"`
	Lanes   Lanes  `json:"lanes"`
	Earlier Stamps `json:"earlier"`
	// Proof, if it is set, names the sorted set on the ledger's own server to which the stamp went last.
	// The ledger looks there, since a failover may have come between.
	Proof string `json:"proof,omitempty"`
}

// Stamps holds the lanes that must have each stamp.
type Stamps map[int64]Lanes

// StampLife is how long the ledger may take to record a stamp. Its numbers keep up with its clock's milliseconds.
const StampLife = 5 * time.Minute

// trimEvery is how many stamps come for each that removes old ones.
const trimEvery = 16

func (s *Store) stampsOf(lane int) string { return s.inLane(lane, "stamps") }

// writeStamped sends the writes of a pipeline and then their stamp. It returns once they are durable.
func (s *Store) writeStamped(ctx context.Context, pipe redis.Pipeliner, stamp *Stamp) error {
	search := s.seek(ctx, pipe, stamp.Earlier, stamp.Lanes)
	oldest := stamp.Number
	for number := range stamp.Earlier {
		oldest = min(oldest, number)
	}
	for lane := range stamp.Lanes.all() {
		pipe.ZAdd(ctx, s.stampsOf(lane), memberOf(stamp.Number))
		if stamp.Number%trimEvery == 0 {
			pipe.ZRemRangeByScore(ctx, s.stampsOf(lane), "-inf", fmt.Sprint(oldest-2*StampLife.Milliseconds()))
		}
		if s.options.Shared {
			stamp.Proof = s.stampsOf(lane)
		}
	}
	if err := exec(ctx, pipe); err != nil {
		return err
	}
	if err := s.requireFound(ctx, search); err != nil {
		return err
	}
	return s.awaitReplicas(ctx, *stamp)
}

func memberOf(stamp int64) redis.Z {
	return redis.Z{Score: float64(stamp), Member: strconv.FormatInt(stamp, 10)}
}

// sought is the question whether a lane has some stamps.
type sought struct {
	lane    int
	numbers []int64
	scores  *redis.FloatSliceCmd
}

func (s *Store) seek(ctx context.Context, pipe redis.Pipeliner, stamps Stamps, among Lanes) (search []sought) {
	for lane := range among.all() {
		var numbers []int64
		var members []string
		for number, in := range stamps {
			if in.has(lane) {
				numbers = append(numbers, number)
				members = append(members, strconv.FormatInt(number, 10))
			}
		}
		if len(numbers) > 0 {
			search = append(search, sought{lane, numbers, pipe.ZMScore(ctx, s.stampsOf(lane), members...)})
		}
	}
	return search
}

func (s *Store) requireFound(ctx context.Context, search []sought) error {
	for _, q := range search {
		for i, score := range q.scores.Val() {
			if score == 0 {
				return s.explainMissing(ctx, q.lane, q.numbers[i])
			}
		}
	}
	return nil
}

// explainMissing asks the ledger again, since a process that was frozen may look for a stamp that has been trimmed.
func (s *Store) explainMissing(ctx context.Context, lane int, stamp int64) error {
	stamps, err := s.ledger.Stamps(ctx)
	if err != nil {
		return err
	}
	if !stamps[stamp].has(lane) {
		return retry.Transient(errors.New("key store: a stamp was replaced while it was looked for"))
	}
	master, err := s.masterOf(ctx, lane)
	if err != nil {
		return err
	}
	return fmt.Errorf("the key store at %s %w", s.addressOf(master), ErrBehind)
}

func (s *Store) addressOf(master *redis.Client) string {
	if s.options.Master != "" {
		return s.options.Master
	}
	return master.Options().Addr
}

// awaitReplicas returns once enough replicas have a stamp.
func (s *Store) awaitReplicas(ctx context.Context, stamp Stamp) error {
	if s.options.Replicas == nil || *s.options.Replicas == 0 {
		return nil
	}
	masters, err := s.mastersOf(ctx, stamp.Lanes)
	if err != nil {
		return err
	}
	for master, lane := range masters {
		pipe := master.Pipeline()
		// The stamp is missing if a failover has come between.
		pipe.ZScore(ctx, s.stampsOf(lane), strconv.FormatInt(stamp.Number, 10))
		// WAIT covers only what came before this connection's last write.
		pipe.Set(ctx, s.inLane(lane, "awaited"), stamp.Number, 0)
		wait := pipe.Do(ctx, "wait", *s.options.Replicas, redisdb.ReplicaTimeout.Milliseconds())
		err := exec(ctx, pipe)
		if errors.Is(err, redis.Nil) {
			return retry.Transient(errors.New("key store: a failover has undone a write"))
		}
		if err != nil {
			return err
		}
		if answered, _ := wait.Int(); answered < *s.options.Replicas {
			return retry.Transient(fmt.Errorf("%d replicas of the key store at %s have answered, but WEIR_KEYS_REPLICAS is %d; "+
				"bring back what is missing, or lower that", answered, s.addressOf(master), *s.options.Replicas))
		}
	}
	return nil
}

// AcceptLoss makes the ledger take the key store as it is.
func (s *Store) AcceptLoss(ctx context.Context) error {
	stamps, err := s.ledger.Stamps(ctx)
	if err != nil {
		return err
	}
	pipe := s.client.Pipeline()
	for number, in := range stamps {
		for lane := range in.all() {
			pipe.ZAdd(ctx, s.stampsOf(lane), memberOf(number))
		}
	}
	return exec(ctx, pipe)
}
