package cli

import (
	"context"
	"errors"
	"os"

	"github.com/weir/weir/internal/bus/kafka"
	"github.com/weir/weir/internal/ledger/redis"
	"github.com/weir/weir/internal/store/postgres"
)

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
	d.store, d.closers = kept, append(d.closers, kept.Close)

	book, err := redis.Open(ctx, redis.Options{
		Addresses: s.Redis.Addresses, Master: s.Redis.Master, TLS: redisTLS, Replicas: s.Redis.Replicas, Durable: s.Redis.Durable, Prefix: s.Prefix,
		Username: s.Redis.Username, Password: s.Redis.Password.value(), SentinelPassword: s.Redis.SentinelPassword.value(),
	})
	if err != nil {
		return err
	}
	d.useLedger(book)
	d.checks = append(d.checks, book.Check)
	d.closers = append(d.closers, book.Close)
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
