package local

import (
	"crypto/rand"
	"errors"
	"sync"
)

// Servers is the infrastructure of a cluster. Any number of stacks can share it.
type Servers struct {
	Kafka    *Kafka
	Redis    *Redis
	Postgres *Postgres
}

// StartServers starts one of each in dir.
func StartServers(dir string, kafka KafkaOptions) (Servers, error) {
	var s Servers
	var kafkaErr, redisErr, postgresErr error
	var starting sync.WaitGroup
	starting.Go(func() { s.Kafka, kafkaErr = StartKafka(dir, kafka) })
	starting.Go(func() { s.Redis, redisErr = StartRedis(dir, RedisOptions{Password: rand.Text()}) })
	starting.Go(func() { s.Postgres, postgresErr = StartPostgres(dir) })
	starting.Wait()
	if err := errors.Join(kafkaErr, redisErr, postgresErr); err != nil {
		return Servers{}, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close ends the servers for good.
func (s Servers) Close() error {
	if s.Kafka != nil {
		s.Kafka.Kill()
	}
	if s.Redis != nil {
		s.Redis.Kill()
	}
	if s.Postgres != nil {
		return s.Postgres.Close()
	}
	return nil
}
