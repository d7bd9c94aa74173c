//go:build cluster

package local_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/weir/weir/deploy/local"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestKafkaKnowsItsUserByEachMechanism(t *testing.T) {
	t.Parallel()
	certificate, err := local.NewCertificate(t.TempDir())
	must(t, err)
	server, err := local.StartKafka(t.TempDir(), local.KafkaOptions{TLS: certificate, Username: "ann", Password: "sesame"})
	must(t, err)
	defer server.Kill()
	config, err := certificate.ClientConfig()
	must(t, err)
	mechanisms := []sasl.Mechanism{plain.Mechanism{Username: "ann", Password: "sesame"}}
	for _, algorithm := range []scram.Algorithm{scram.SHA256, scram.SHA512} {
		mechanism, err := scram.Mechanism(algorithm, "ann", "sesame")
		must(t, err)
		mechanisms = append(mechanisms, mechanism)
	}
	for _, mechanism := range mechanisms {
		connection, err := (&kafka.Dialer{TLS: config, SASLMechanism: mechanism}).Dial("tcp", server.SecureAddress)
		must(t, err)
		must(t, connection.Close())
	}
}

func TestRedisKeepsItsDataThroughAKillAndIsFoundBySentinel(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	certificate, err := local.NewCertificate(dir)
	must(t, err)
	master, err := local.StartRedis(dir, local.RedisOptions{Password: "sesame", TLS: certificate})
	must(t, err)
	defer master.Kill()
	replica, err := master.StartReplica(dir)
	must(t, err)
	defer replica.Kill()
	sentinel, err := master.StartSentinel(dir, local.RedisOptions{Password: "other", TLS: certificate})
	must(t, err)
	defer sentinel.Kill()
	config, err := certificate.ClientConfig()
	must(t, err)
	client := redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName: local.SentinelMaster, SentinelAddrs: []string{sentinel.Address},
		Password: "sesame", SentinelPassword: "other", TLSConfig: config,
	})
	defer client.Close()
	must(t, client.Set(t.Context(), "key", "value", 0).Err())
	master.Kill()
	must(t, master.Start())
	must(t, client.Get(t.Context(), "key").Err())
}

func TestPostgresKeepsADatabaseThroughAKillAndARestart(t *testing.T) {
	t.Parallel()
	server, err := local.StartPostgres(t.TempDir())
	must(t, err)
	defer server.Close()
	url, err := server.NewDatabase(t.Context())
	must(t, err)
	server.Kill()
	must(t, server.Start())
	must(t, server.Restart())
	connection, err := pgx.Connect(t.Context(), url)
	must(t, err)
	must(t, connection.Close(t.Context()))
}
