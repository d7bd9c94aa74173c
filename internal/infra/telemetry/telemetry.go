// Package telemetry is weir's traces, metrics and log lines. Until package export is started,
// all of it does nothing.
package telemetry

import (
	"context"
	"log/slog"

	"go.opentelemetry.io/otel/trace"
)

const instrumentation = "weir"

// Silence keeps the services' log from a user who runs them by a command, until export is started.
func Silence() { slog.SetLogLoggerLevel(slog.LevelError + 1) }

// WithBatchIDs adds the trace ID and the TxnID of its context to each line.
func WithBatchIDs(log slog.Handler) slog.Handler { return logHandler{log} }

type logHandler struct{ slog.Handler }

func (h logHandler) Handle(ctx context.Context, line slog.Record) error {
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		line.AddAttrs(slog.String("trace_id", span.TraceID().String()))
	}
	if txnID, inBatch := ctx.Value(txnKey{}).(int64); inBatch {
		line.AddAttrs(slog.Int64("txn", txnID))
	}
	return h.Handler.Handle(ctx, line)
}

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return logHandler{h.Handler.WithAttrs(attrs)}
}

func (h logHandler) WithGroup(name string) slog.Handler { return logHandler{h.Handler.WithGroup(name)} }
