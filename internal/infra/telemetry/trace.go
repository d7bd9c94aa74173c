package telemetry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/weir/weir/internal/batch"
)

const traceparent = "traceparent"

var tracer = otel.Tracer(instrumentation)

type (
	txnKey   struct{}
	linksKey struct{}
)

// BatchIDs derives a trace's ID from its TxnID. A batch thus has one trace, however
// often it is shipped and whoever takes it over.
type BatchIDs struct{}

func traceOf(txnID int64) trace.TraceID {
	sum := sha256.Sum256(fmt.Append(nil, "weir ", txnID))
	return trace.TraceID(sum[:16])
}

// NewIDs returns those of the first span in a trace.
func (ids BatchIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	txnID, _ := ctx.Value(txnKey{}).(int64)
	return traceOf(txnID), ids.NewSpanID(ctx, trace.TraceID{})
}

// NewSpanID returns a random one.
func (BatchIDs) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	_, _ = rand.Read(id[:]) // never fails
	return id
}

// Span is one step of a batch.
type Span struct{ span trace.Span }

// Begin starts a span in the trace of a batch, below that of ctx if it is in the same.
// attributes are names and values in turn.
func Begin(ctx context.Context, txnID int64, name string, attributes ...string) (context.Context, Span) {
	options := []trace.SpanStartOption{trace.WithAttributes(attribute.Int64("weir.txn", txnID))}
	for i := 0; i+1 < len(attributes); i += 2 {
		options = append(options, trace.WithAttributes(attribute.String("weir."+attributes[i], attributes[i+1])))
	}
	if trace.SpanContextFromContext(ctx).TraceID() != traceOf(txnID) {
		links, _ := ctx.Value(linksKey{}).([]trace.Link)
		options = append(options, trace.WithNewRoot(), trace.WithLinks(links...))
	}
	ctx, span := tracer.Start(context.WithValue(ctx, txnKey{}, txnID), name, options...)
	return ctx, Span{span}
}

// End ends the span, as failed if there is an error, which it returns.
func (s Span) End(err error) error {
	if err != nil {
		s.span.SetStatus(codes.Error, err.Error())
	}
	s.span.End()
	return err
}

// LinkTo makes the traces that begin under ctx link to the spans that [Parent] described.
func LinkTo(ctx context.Context, parents []string) context.Context {
	links := make([]trace.Link, len(parents))
	for i, parent := range parents {
		links[i] = trace.LinkFromContext(WithParent(context.Background(), parent))
	}
	return context.WithValue(ctx, linksKey{}, links)
}

// Agent adds the span of one agent. Agents take turns, block by block, so the span is as
// long as all of the agent's turns together.
func Agent(ctx context.Context, name string, start time.Time, busy time.Duration, counts batch.Balance) {
	if !trace.SpanFromContext(ctx).IsRecording() {
		return
	}
	_, span := tracer.Start(ctx, "agent "+name, trace.WithTimestamp(start))
	for outcome, n := range outcomes(counts) {
		span.SetAttributes(attribute.Int64("weir.records."+outcome, n))
	}
	span.End(trace.WithTimestamp(start.Add(busy)))
}

// Parent describes the span of ctx as a W3C traceparent, which is empty if there is none.
func Parent(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceparent]
}

// WithParent continues the trace that [Parent] described.
func WithParent(ctx context.Context, parent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceparent: parent})
}
