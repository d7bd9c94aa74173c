// Package export sends telemetry to a log, to Prometheus and to a collector of traces.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/weir/weir/internal/infra/telemetry"
)

// Start sets up the process's log, metrics and traces. It returns the handler of
// /metrics, and a function that sends the last spans.
func Start(ctx context.Context, service string, log io.Writer, level slog.Level) (http.Handler, func(context.Context) error, error) {
	slog.SetLogLoggerLevel(slog.LevelInfo)
	slog.SetDefault(slog.New(telemetry.WithBatchIDs(slog.NewJSONHandler(log, &slog.HandlerOptions{Level: level}))).With("service", service))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("telemetry failed", "error", err) }))

	host, _ := os.Hostname() // only a label
	self, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", service),
		attribute.String("service.instance.id", fmt.Sprintf("%s-%d", host, os.Getpid())),
	), resource.WithFromEnv())
	scraped, scrapeErr := prometheus.New(prometheus.WithoutScopeInfo())
	exporter, exportErr := newExporter(ctx)
	if err := errors.Join(err, scrapeErr, exportErr); err != nil {
		return nil, nil, err
	}
	otel.SetMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithResource(self), sdkmetric.WithReader(scraped)))

	// Spans are made even if they go nowhere, so that log lines have trace IDs.
	options := []sdktrace.TracerProviderOption{sdktrace.WithResource(self), sdktrace.WithIDGenerator(telemetry.BatchIDs{})}
	if exporter != nil {
		options = append(options, sdktrace.WithBatcher(exporter))
	}
	traces := sdktrace.NewTracerProvider(options...)
	otel.SetTracerProvider(traces)
	return promhttp.Handler(), traces.Shutdown, nil
}

// newExporter returns nil unless the standard variables name an endpoint.
func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	switch protocol := setting("PROTOCOL"); {
	case setting("ENDPOINT") == "", os.Getenv("OTEL_TRACES_EXPORTER") == "none", os.Getenv("OTEL_SDK_DISABLED") == "true":
		return nil, nil
	case protocol == "grpc":
		return otlptracegrpc.New(ctx)
	case protocol == "" || protocol == "http/protobuf":
		return otlptracehttp.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is grpc or http/protobuf, not %q", protocol)
	}
}
