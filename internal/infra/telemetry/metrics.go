package telemetry

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/weir/weir/internal/batch"
)

// An instrument is refused only for its name, and is of use even then.
var (
	meter = otel.Meter(instrumentation)

	records, _ = meter.Int64Counter("weir.records", metric.WithDescription("Records that this process has committed, by outcome."))
	commits, _ = meter.Float64Histogram("weir.commit", metric.WithUnit("s"), metric.WithDescription("How long the ledger takes to commit a batch."),
		metric.WithExplicitBucketBoundaries(.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10))
	lag, _ = meter.Int64Gauge("weir.bus.lag", metric.WithDescription("Messages that wait for this process, by partition."))
)

// scrapeTimeout bounds what gauges may spend on asking servers.
const scrapeTimeout = 3 * time.Second

func outcomes(b batch.Balance) map[string]int64 {
	return map[string]int64{
		"in": b.In, "created": b.Created, "resumed": b.Resumed,
		"out": b.Out, "filtered": b.Filtered, "duplicates": b.Duplicates, "errors": b.Errors, "aggregated": b.Aggregated, "deferred": b.Deferred,
	}
}

// Committed counts one batch.
func Committed(ctx context.Context, workflow string, total batch.Balance, took time.Duration) {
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

// Reading is a gauge with one label.
type Reading struct {
	Name, Label, Description string
	// Read returns a value for each value of the label.
	Read func(context.Context) (map[string]int64, error)
}

// Gauge is [Gauges] for one reading by workflow.
func Gauge(name, description string, read func(context.Context) (map[string]int64, error)) (stop func()) {
	return Gauges(Reading{name, "workflow", description, read})
}

// Gauges has the readings taken at each scrape, until stop is called. They are taken side by
// side, so that a server which hangs costs a scrape one timeout. One that fails is left out.
func Gauges(readings ...Reading) (stop func()) {
	gauges := make([]metric.Int64ObservableGauge, len(readings))
	instruments := make([]metric.Observable, len(readings))
	for i, r := range readings {
		gauges[i], _ = meter.Int64ObservableGauge(r.Name, metric.WithDescription(r.Description))
		instruments[i] = gauges[i]
	}
	registration, err := meter.RegisterCallback(func(ctx context.Context, observer metric.Observer) error {
		for i, values := range take(ctx, readings) {
			for label, value := range values {
				observer.ObserveInt64(gauges[i], value, metric.WithAttributes(attribute.String(readings[i].Label, label)))
			}
		}
		return nil
	}, instruments...)
	if err != nil {
		otel.Handle(err)
		return func() {}
	}
	return func() { _ = registration.Unregister() }
}

func take(ctx context.Context, readings []Reading) []map[string]int64 {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	all := make([]map[string]int64, len(readings))
	var reading sync.WaitGroup
	for i, r := range readings {
		reading.Go(func() {
			if values, err := r.Read(ctx); err != nil {
				otel.Handle(err) // returned to the meter, it would fail the other metrics too
			} else {
				all[i] = values
			}
		})
	}
	reading.Wait()
	return all
}
