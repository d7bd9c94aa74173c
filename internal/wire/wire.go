// Package wire turns what is stored into what the API shows, so that either can change alone.
package wire

import (
	"fmt"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// Run describes a run.
func Run(r store.Run) client.Run {
	vars := make(map[string]string, len(r.Vars))
	for name, v := range r.Vars {
		vars[name] = v.Value
	}
	return client.Run{
		ID: r.ID, Name: r.Name, Workflow: r.Scope.Workflow(), Version: r.Version, Context: r.Scope.Context(), Keywords: r.Keywords, Vars: vars,
		User: r.User, Schedule: r.Schedule, Restarts: r.Restarts, LogLevel: r.LogLevel,
		State: client.State(r.State), Message: r.Message, Started: r.Started, Ended: r.Ended, Held: r.Buffered,
		Summary: client.Summary{
			Batches: r.Summary.Batches, Balance: client.Balance(r.Summary.Balance), Cancelled: r.Summary.Cancelled, Outputs: r.Summary.Outputs,
		},
	}
}

// Version describes a version.
func Version(v store.Version) client.Version {
	return client.Version{Workflow: v.Workflow, Number: v.Number, Deployed: v.Deployed, User: v.User}
}

// Entry describes an entry, without its content.
func Entry(e batch.Entry) client.Entry {
	return client.Entry{
		ID: e.ID, Kind: string(e.Kind), State: string(e.State), Edited: e.Revision != 0, Tries: e.Tries,
		Workflow: e.Scope.Workflow(), Context: e.Scope.Context(), Run: e.Run, TxnID: e.Attempt.TxnID,
		Time: e.Time, Agent: e.Agent, ErrorCode: e.Cause(), Errors: e.Errors,
		Source: e.Source, Line: e.Line, Offset: e.Offset, Size: e.Size,
	}
}

// Event describes an event.
func Event(e batch.Event) client.Event {
	return client.Event{
		ID: e.Place, Time: e.Time, Type: e.Type, Level: string(e.Level), Workflow: e.Scope.Workflow(), Context: e.Scope.Context(),
		Run: e.Run, TxnID: e.TxnID, Agent: e.Agent, User: e.User, Message: e.Message,
	}
}

// Audit describes a batch, and says what of it is unaccounted for.
func Audit(a batch.Audit) client.Audit {
	audit := client.Audit{
		TxnID: a.TxnID, Workflow: a.Scope.Workflow(), Context: a.Scope.Context(), Version: a.Version, Run: a.Run, Committed: a.Committed,
		Collector: a.Collector, Source: a.Source, From: a.From, To: a.To, XXH64: fmt.Sprintf("%016x", a.Checksum),
		Balance: client.Sheet{Total: client.Balance(a.Balance.Total)}, Totals: map[string]string{}, ECS: client.Fates(a.Outcomes),
		Cancelled: a.Cancelled, Tables: a.Tables, Correction: (*client.Correction)(a.Correction),
	}
	for _, line := range a.Balance.Agents {
		audit.Balance.Agents = append(audit.Balance.Agents, client.AgentBalance{Agent: line.Agent, Balance: client.Balance(line.Balance)})
	}
	for name, total := range a.Balance.Totals {
		audit.Totals[name] = total.String()
	}
	for _, output := range a.Outputs {
		audit.Outputs = append(audit.Outputs, client.Output{Location: output.Location, SHA256: output.SHA256})
	}
	switch followed, err := a.Outcomes.Open+a.Outcomes.Replayed+a.Outcomes.Discarded, a.Balance.Check(); {
	case err != nil:
		audit.Fault = err.Error()
	case a.Missing > 0:
		audit.Fault = fmt.Sprintf("%d of its %d entries did not reach ECS", a.Missing, a.Entries())
	case followed < a.Errors(): // there are more if a batch was sent twice, and refused only once
		audit.Fault = fmt.Sprintf("it has sent %d entries to ECS, which knows of %d", a.Errors(), followed)
	}
	return audit
}
