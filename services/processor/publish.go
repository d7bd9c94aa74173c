package processor

import (
	"context"
	"fmt"
	"io"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/run"
)

// publish makes visible what the ledger lists, and sends the finalisation on its way. The
// events service, where that ends, tells the ledger. Every step may be done twice.
func (a *attempt) publish(ctx context.Context) error {
	txn, effects := a.txn, a.txn.Effects
	// The collector asks again while a slow receiver is still being served.
	if _, busy := a.publishing.LoadOrStore(txn.Attempt, true); busy {
		return nil
	}
	defer a.publishing.Delete(txn.Attempt)
	ctx, span := telemetry.Begin(ctx, txn.Attempt.TxnID, "publish")
	audit := &batch.Audit{
		TxnID: txn.Attempt.TxnID, Kind: txn.Kind, Attempt: txn.Attempt.Number, Scope: txn.Scope, Run: a.run.ID, Version: effects.Version, Committed: txn.CommittedAt,
		Collector: txn.Collector, Source: txn.Source.Name, From: txn.Source.From.Offset, To: effects.Position.Offset,
		Checksum: effects.Position.Checksum, Balance: effects.Balance, Cancelled: effects.Cancelled, Tables: effects.Tables, Warned: effects.Warned,
		Numbers: effects.Numbers,
	}
	history, err := stream.HistoryOf(txn.Source.From)
	if err == nil {
		err = a.describeRating(ctx, audit)
	}
	if err == nil {
		err = a.deliver(ctx, audit)
	}
	if err == nil {
		final := &bus.Finalisation{Audit: audit, Events: a.tellOf(audit), Closes: history.Overlap.Closes}
		err = a.Bus.ECS.Send(ctx, bus.ECSMessage{Attempt: txn.Attempt, Final: final})
	}
	if err == nil && a.run.Standalone { // it waits for no store, so the bus must keep the audit
		err = a.Ledger.MarkPublished(ctx, txn.Attempt.TxnID)
	}
	if isOvertaken(err) { // another processor is publishing it, or has
		err = nil
	}
	return span.End(err)
}

// deliver has the forwarders publish and the senders send, and notes in the audit what came of it.
func (a *attempt) deliver(ctx context.Context, audit *batch.Audit) error {
	dispatch := engine.Dispatch{
		TxnID: audit.TxnID, Committed: audit.Committed,
		IsCorrection: audit.Kind == batch.KindCorrection, IsReplay: audit.Kind == batch.KindReplay,
		Read: host{a, ctx}.readChunk, Queue: host{a, ctx}.queue,
		Refuse: func(number int64, entry batch.Entry, content io.Reader) error {
			audit.Balance.Refuse(entry.Agent, entry.Source)
			audit.Refused++
			return host{a, ctx}.keepAs(number, entry, content)
		},
		TakeBack: func(refused []batch.Amounts) {
			audit.Balance.Amounts = batch.AddAmounts(audit.Balance.Amounts, refused...)
		},
	}
	if a.run.Workflow.Plan.KeepsUsage() {
		dispatch.Usage = func(page usage.Page) error { return a.stageUsage(ctx, page) }
	}
	var sendings []*publication
	dispatch.Notes = map[int]string{}
	dispatch.SaveNote = func(i int, note string) error { return sendings[i].record(ctx, ledger.Publication{Progress: note}) }
	for i, staged := range a.txn.Effects.Staged {
		if staged.Outbox != nil {
			dispatch.Notes[len(sendings)] = a.txn.Publications[i].Progress
			sendings = append(sendings, &publication{a, i, staged, a.txn.Publications[i]})
			dispatch.Staged = append(dispatch.Staged, staged)
			continue
		}
		delivery, err := a.publishStaged(ctx, i)
		if err != nil {
			return err
		}
		audit.Outputs = append(audit.Outputs, batch.Output{Delivery: delivery, Agent: staged.Agent, Copy: a.run.Workflow.Plan.Copies(staged.Agent)})
	}
	if dispatch.Staged == nil {
		return nil
	}
	deliveries, err := a.pipeline.Send(ctx, dispatch)
	if err != nil {
		return err
	}
	for i, delivery := range deliveries {
		audit.Outputs = append(audit.Outputs, batch.Output{Delivery: delivery, Agent: dispatch.Staged[i].Agent})
		if err := a.checkReceiver(ctx, dispatch.Staged[i].Agent, delivery); err != nil {
			return err
		}
	}
	crashpoint.Reach(crashpoint.Visible)
	return a.sendStaged(ctx)
}

// tellOf returns the event of a batch that has been published, if the run keeps such.
func (w *worker) tellOf(audit *batch.Audit) []batch.Event {
	total := audit.Balance.Total
	event := run.Stamp(&w.run.Run, batch.Event{Type: batch.TypeBatch, Level: batch.Info, TxnID: audit.TxnID, Message: fmt.Sprintf(
		"batch %d, of %s, is published: %d in, %d out, %d errors", audit.TxnID, audit.Source, total.In, total.Out, total.Errors)})
	event.ID = fmt.Sprint("batch-", audit.TxnID)
	if !w.run.Keeps(event) || w.run.Workflow.Plan.Realtime() {
		return nil
	}
	return []batch.Event{event}
}
