//go:build cluster

package redis

import (
	"testing"
	"time"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
)

func expectNotice(t *testing.T, of string, watch ledger.Watch) {
	t.Helper()
	select {
	case <-watch.Changed():
	case <-time.After(time.Minute):
		t.Fatalf("no notice has come of %s", of)
	}
}

func TestAWatchHearsOfTheStepsOfAnotherProcessAlsoAfterARestart(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	server := started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{}))
	collector, processor := open(t, at(server)), open(t, at(server))
	attempt := begin(t, processor)
	part := collector.WatchTxn(attempt.TxnID)
	defer part.Close()
	expectNotice(t, "the subscription", part)
	must(t, server.Restart())
	expectNotice(t, "the new subscription", part)
	queue := collector.WatchQueue("")
	defer queue.Close()

	outlast(t, func() error { return processor.Release(ctx, attempt, nil) })
	expectNotice(t, "a release", part)
	must(t, processor.KeepShipment(ctx, attempt.TxnID, true))
	expectNotice(t, "a shipment", part)
	txn, err := processor.leaseOne(ctx, attempt.TxnID, "")
	must(t, err)
	_, err = processor.commitOne(ctx, txn.Attempt, batch.Effects{Done: true})
	must(t, err)
	expectNotice(t, "a commit", part)
	must(t, processor.MarkPublished(ctx, attempt.TxnID))
	expectNotice(t, "a publication", part)
	must(t, processor.Forget(ctx, attempt.TxnID))
	expectNotice(t, "room in the queue", queue)
	if !part.IsLive() {
		t.Error("the watch is not live")
	}
}

func TestAUserWithNoChannelsTakesAllStepsAndIsToldToPoll(t *testing.T) {
	t.Parallel()
	server := started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{Config: []string{"user weir on >sesame ~weir:* resetchannels +@all"}}))
	options := at(server)
	options.Username, options.Password = "weir", "sesame"
	ldg := open(t, options)
	watch := ldg.WatchQueue("")
	defer watch.Close()
	_, err := ldg.commitOne(t.Context(), begin(t, ldg), batch.Effects{Done: true})
	must(t, err)
	if watch.IsLive() {
		t.Error("the watch is live")
	}
}
