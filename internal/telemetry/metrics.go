package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/weir/weir/internal/balance"
)

// An instrument is refused only for its name, and is of use even then.
var (
	meter = otel.Meter(instrumentation)

	records, _ = meter.Int64Counter("weir.records", metric.WithDescription("Records that this process has committed, by outcome."))
	commits, _ = meter.Float64Histogram("weir.commit", metric.WithUnit("s"), metric.WithDescription("How long the ledger takes to commit a batch."),
		metric.WithExplicitBucketBoundaries(.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10))
	lag, _ = meter.Int64Gauge("weir.bus.lag", metric.WithDescription("Messages that wait for this process, by partition."))
)

// scrapeTimeout bounds what a gauge may spend on asking a server.
const scrapeTimeout = 3 * time.Second

func outcomes(b balance.Balance) map[string]int64 {
	return map[string]int64{
		"in": b.In, "created": b.Created, "resumed": b.Resumed,
		"out": b.Out, "filtered": b.Filtered, "duplicates": b.Duplicates, "errors": b.Errors, "aggregated": b.Aggregated, "deferred": b.Deferred,
	}
}

// Committed counts one batch.
func Committed(ctx context.Context, workflow string, total balance.Balance, took time.Duration) {
	of := attribute.String("workflow", workflow)
	commits.Record(ctx, took.Seconds(), metric.WithAttributes(of))
	for outcome, n := range outcomes(total) {
		records.Add(ctx, n, metric.WithAttributes(of, attribute.String("outcome", outcome)))
	}
}

// Lag sets how far this process is behind on a partition.
func Lag(ctx context.Context, topic string, partition int, messages int64) {
	lag.Record(ctx, messages, metric.WithAttributes(attribute.String("topic", topic), attribute.Int("partition", partition)))
}

// Gauge has read asked at each scrape for a value by workflow, until stop is called.
func Gauge(name, description string, read func(context.Context) (map[string]int64, error)) (stop func()) {
	gauge, _ := meter.Int64ObservableGauge(name, metric.WithDescription(description))
	registration, err := meter.RegisterCallback(func(ctx context.Context, observer metric.Observer) error {
		ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
		defer cancel()
		values, err := read(ctx)
		if err != nil {
			otel.Handle(err) // returned, it would fail the other metrics too
		}
		for workflow, value := range values {
			observer.ObserveInt64(gauge, value, metric.WithAttributes(attribute.String("workflow", workflow)))
		}
		return nil
	}, gauge)
	if err != nil {
		otel.Handle(err)
		return func() {}
	}
	return func() { _ = registration.Unregister() }
}
