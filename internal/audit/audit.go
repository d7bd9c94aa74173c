// Package audit accounts for what has committed: each batch's balance, their sums, where a
// record went, and what keeps the audit open. It only reads, and must not know HTTP or how
// anything is printed.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path/filepath"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// Store is the part of the store that holds audits, events, trails and the entries that they refer to.
type Store interface {
	store.Events
	store.Trails
	store.Documents
	store.Runs
	CountEntries(ctx context.Context, filter store.Filter) ([]store.Count, error)
	Entries(ctx context.Context, filter store.Filter) iter.Seq2[batch.Entry, error]
}

// Reports answers questions about the batches that have been published.
type Reports struct {
	Store Store
	State keyed.Reader
	tally tally
}

// The verdicts on an output that has been read again.
const (
	Same    = "same"
	Changed = "changed"
	Gone    = "gone"
)

func auditFilter(p client.Place, page store.Page) store.AuditFilter {
	filter := store.AuditFilter{Page: page}
	filter.Place, filter.Span = run.PlaceOf(p)
	return filter
}

// Audits returns one page of the audits that match.
func (r *Reports) Audits(ctx context.Context, q client.AuditQuery, page store.Page) ([]client.Audit, error) {
	return run.DescribeAll(r.Store.Audits(ctx, auditFilter(q.Place, page)), func(a batch.Audit) client.Audit { return describe(a, q.Verify) })
}

// Events returns one page of the events that match.
func (r *Reports) Events(ctx context.Context, q client.EventQuery, page store.Page) ([]client.Event, error) {
	filter := store.EventFilter{Types: q.Types, Level: batch.Level(q.Level), Page: page}
	filter.Place, filter.Span = run.PlaceOf(q.Place)
	return run.DescribeAll(r.Store.Events(ctx, filter), DescribeEvent)
}

// DescribeEvent returns an event as the API shows it.
func DescribeEvent(e batch.Event) client.Event {
	return client.Event{
		ID: e.Place, Time: e.Time, Type: e.Type, Level: string(e.Level), Workflow: e.Scope.Workflow(), Context: e.Scope.Context(),
		Run: e.Run, TxnID: e.TxnID, Agent: e.Agent, User: e.User, Message: e.Message,
	}
}

// describe returns an audit as the API shows it. With verify it reads the outputs again.
func describe(a batch.Audit, verify bool) client.Audit {
	audit := client.Audit{
		TxnID: a.TxnID, Workflow: a.Scope.Workflow(), Context: a.Scope.Context(), Version: a.Version, Run: a.Run, Committed: a.Committed,
		Collector: a.Collector, Source: a.Source, From: a.From, To: a.To, XXH64: fmt.Sprintf("%016x", a.Checksum),
		Balance: client.Sheet{Total: client.Balance(a.Balance.Total)}, Totals: texts(a.Balance.Totals), ECS: client.Fates(a.Outcomes),
		Cancelled: a.Cancelled, Tables: a.Tables, Correction: (*client.Correction)(a.Correction),
		Delivered: moneyOf(a.Balance.Amounts...).describe(unsummedOf(a)),
	}
	for _, line := range a.Balance.Agents {
		audit.Balance.Agents = append(audit.Balance.Agents, client.AgentBalance{Agent: line.Agent, Balance: client.Balance(line.Balance)})
	}
	for _, output := range a.Outputs {
		audit.Outputs = append(audit.Outputs, client.Output{Location: output.Location, SHA256: output.SHA256})
	}
	followed := a.Outcomes.Open + a.Outcomes.Replayed + a.Outcomes.Discarded
	switch err := a.Balance.Check(); {
	case err != nil:
		audit.Fault = err.Error()
	case a.Missing > 0:
		audit.Fault = fmt.Sprintf("%d of its %d entries did not reach ECS", a.Missing, a.Entries())
	case followed < a.Errors(): // there are more if a batch was sent twice, and refused only once
		audit.Fault = fmt.Sprintf("it has sent %d entries to ECS, which knows of %d", a.Errors(), followed)
	}
	if verify {
		verifyOutputs(&audit)
	}
	return audit
}

// verifyOutputs gives each local output its verdict. One that is gone is no fault, since its reader may have taken it.
func verifyOutputs(audit *client.Audit) {
	for i := range audit.Outputs {
		output := &audit.Outputs[i]
		if output.SHA256 == "" || !filepath.IsAbs(output.Location) {
			continue
		}
		switch checksum, err := durable.Checksum(output.Location); {
		case errors.Is(err, fs.ErrNotExist):
			output.Verdict = Gone
		case err != nil:
			audit.Fault = cmp.Or(audit.Fault, "cannot verify: "+err.Error())
		case checksum == output.SHA256:
			output.Verdict = Same
		default:
			output.Verdict = Changed
			audit.Fault = cmp.Or(audit.Fault, output.Location+" has been changed")
		}
	}
}

// maxFaults is the most that a verification keeps.
const maxFaults = 20

// Verification gathers what is wrong in the rows of an audit.
type Verification struct {
	// Verdicts counts the outputs by their verdict.
	Verdicts map[string]int64
	faults   []error
}

// NewVerification returns one that has seen no row.
func NewVerification() *Verification { return &Verification{Verdicts: map[string]int64{}} }

// AddBatch examines the row of one batch.
func (v *Verification) AddBatch(audit client.Audit) {
	if audit.Fault != "" {
		v.AddFault(fmt.Sprintf("batch %d: %s", audit.TxnID, audit.Fault))
	}
	for _, output := range audit.Outputs {
		if output.Verdict != "" {
			v.Verdicts[output.Verdict]++
		}
	}
}

// AddGroup examines the row of a group of batches.
func (v *Verification) AddGroup(group client.AuditGroup) {
	v.AddFault(group.Fault)
	for verdict, outputs := range group.Verdicts {
		v.Verdicts[verdict] += outputs
	}
}

// AddFault notes something that is unaccounted for, unless text is empty.
func (v *Verification) AddFault(text string) {
	if text != "" && len(v.faults) < maxFaults {
		v.faults = append(v.faults, errors.New(text))
	}
}

// Err returns the faults, or nil if every record is accounted for.
func (v *Verification) Err() error { return errors.Join(v.faults...) }
