package app

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/bus/kafka"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/redis"
	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/postgres"
)

// drivers is the seams, open: those of a data folder, or those of a cluster.
type drivers struct {
	ledger ledgerDriver
	store  store.Store
	bus    bus.Bus
	// distributed means that other machines may have them open too.
	distributed bool
	// unattended means that they are those of a data folder in which no process works.
	unattended bool
	// folders holds those that they fill.
	folders []string
	// data is the absolute path of the data folder, if the process works in one. private is where output waits there.
	data, private string
	// dir is the data folder, also of a process that only reads it.
	dir string

	// checks say why a server cannot be relied on now.
	checks []func(context.Context) error
	// closers undo the opening, last first.
	closers []func() error
}

// check returns a transient error if the drivers cannot work for now, and any other error if
// they must not.
func (d *drivers) check(ctx context.Context) error {
	if err := ledger.Check(ctx, d.ledger, d.store); err != nil {
		return err
	}
	for _, check := range d.checks {
		if err := check(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *drivers) Close() (err error) {
	for _, undo := range slices.Backward(d.closers) {
		err = errors.Join(err, undo())
	}
	return err
}

// openDrivers returns the drivers that open fills in, once they have passed their check.
func openDrivers(ctx context.Context, open func(*drivers) error) (*drivers, error) {
	d := new(drivers)
	if err := open(d); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	if err := d.check(ctx); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *drivers) home() *owner.Home {
	return &owner.Home{Data: d.data, IsLive: func(o owner.Owner) bool {
		if o.Data == "" { // Nobody can look for a cluster, but one that another has replaced is likely to be gone.
			return !d.distributed
		}
		return !owner.SamePlace(o.Data, d.data) && holdsLedger(context.Background(), o)
	}}
}

// ledgerDriver keeps the state that changes inside its commits too.
type ledgerDriver interface {
	ledger.Ledger
	ledger.Rewriter
	keyed.Store
	keyed.Rewriter
	dedupe.Store
	status.Store
}

// connect connects to the servers of a cluster: to Kafka only if withBus.
func (d *drivers) connect(ctx context.Context, s clusterSettings, withBus bool) error {
	redisTLS, redisErr := s.Redis.TLS.config("WEIR_REDIS_")
	kafkaTLS, kafkaErr := s.Kafka.TLS.config("WEIR_KAFKA_")
	if err := errors.Join(s.validate(), redisErr, kafkaErr); err != nil {
		return err
	}
	d.distributed = true
	kept, err := postgres.Open(ctx, s.Postgres.URL, s.Postgres.Password.value())
	if err != nil {
		return err
	}
	d.store = kept
	d.closers = append(d.closers, kept.Close)

	ldg, err := redis.Open(ctx, redis.Options{
		Addresses: s.Redis.Addresses, Master: s.Redis.Master, TLS: redisTLS, Replicas: s.Redis.Replicas, Durable: s.Redis.Durable, Prefix: s.Prefix,
		Username: s.Redis.Username, Password: s.Redis.Password.value(), SentinelPassword: s.Redis.SentinelPassword.value(),
	})
	if err != nil {
		return err
	}
	d.ledger = ldg
	d.checks = append(d.checks, ldg.Check)
	d.closers = append(d.closers, ldg.Close)
	if !withBus {
		return nil
	}

	topics, err := kafka.Open(ctx, kafka.Options{
		Brokers: s.Kafka.Brokers, TLS: kafkaTLS, Prefix: s.Prefix, Partitions: s.Kafka.Partitions, SpoolDir: os.TempDir(),
		SASL: s.Kafka.SASL, Username: s.Kafka.Username, Password: s.Kafka.Password.value(),
	})
	if err != nil {
		return err
	}
	d.bus = topics.Bus()
	d.checks = append(d.checks, topics.Check)
	d.closers = append(d.closers, topics.Close)
	return nil
}
