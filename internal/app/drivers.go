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
	keystore "github.com/weir/weir/internal/state/dedupe/redis"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/postgres"
)

// drivers is the seams, open: those of a data folder, or those of a cluster.
type drivers struct {
	ledger ledgerDriver
	keys   dedupe.Store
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
	status.Store
}

// connect connects a service to the servers of a cluster. Only a worker needs Kafka and the key store.
func (d *drivers) connect(ctx context.Context, s clusterSettings, worker bool) error {
	servers, err := s.servers()
	if err != nil {
		return err
	}
	if err := d.connectStore(ctx, s); err != nil {
		return err
	}
	ldg, keys, err := d.connectLedger(ctx, servers)
	if err != nil {
		return err
	}
	if err := ldg.MigrateKeys(ctx, keys.Import); err != nil {
		return err
	}
	d.checks = append(d.checks, ldg.Check)
	if !worker {
		return nil
	}

	topics, err := kafka.Open(ctx, servers.kafka)
	if err != nil {
		return err
	}
	d.bus = topics.Bus()
	d.checks = append(d.checks, keys.Check, topics.Check)
	d.closers = append(d.closers, topics.Close)
	return nil
}

func (d *drivers) connectStore(ctx context.Context, s clusterSettings) error {
	d.distributed = true
	kept, err := postgres.Open(ctx, s.Postgres.URL, s.Postgres.Password.value())
	if err != nil {
		return err
	}
	d.store = kept
	d.closers = append(d.closers, kept.Close)
	return nil
}

func (d *drivers) connectLedger(ctx context.Context, servers clusterServers) (*redis.Ledger, *keystore.Store, error) {
	ldg, err := redis.Open(ctx, servers.ledger)
	if err != nil {
		return nil, nil, err
	}
	keys := keystore.New(servers.keys, ldg)
	d.ledger = ldg
	d.keys = keys
	d.closers = append(d.closers, ldg.Close, keys.Close)
	return ldg, keys, nil
}

// clusterServers says how to reach them.
type clusterServers struct {
	ledger redis.Options
	keys   keystore.Options
	kafka  kafka.Options
}

func (s clusterSettings) servers() (clusterServers, error) {
	ledgerServer, ledgerErr := s.Redis.Access.server(s.Redis.Addresses, "WEIR_REDIS_")
	keyServer, keysErr := s.Keys.Access.server(s.Keys.Addresses, "WEIR_KEYS_")
	kafkaTLS, kafkaErr := s.Kafka.TLS.config("WEIR_KAFKA_")
	shared := len(s.Keys.Addresses) == 0
	if shared {
		keyServer = ledgerServer
	}
	return clusterServers{
		ledger: redis.Options{Server: ledgerServer, Replicas: s.Redis.Access.Replicas, Durable: s.Redis.Access.Durable, Prefix: s.Prefix},
		keys: keystore.Options{
			Server: keyServer, Cluster: s.Keys.Cluster, Shared: shared, Replicas: s.Keys.Access.Replicas, Durable: s.Keys.Access.Durable, Prefix: s.Prefix,
		},
		kafka: kafka.Options{
			Brokers: s.Kafka.Brokers, TLS: kafkaTLS, Prefix: s.Prefix, Partitions: s.Kafka.Partitions, SpoolDir: os.TempDir(),
			SASL: s.Kafka.SASL, Username: s.Kafka.Username, Password: s.Kafka.Password.value(),
		},
	}, errors.Join(s.validate(), ledgerErr, keysErr, kafkaErr)
}
