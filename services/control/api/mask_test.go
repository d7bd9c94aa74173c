package api_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

const number = "447700900123"

// keepNumber leaves a batch that has the number in each thing that the API shows.
func keepNumber(t *testing.T, a server) {
	ctx, scope, attempt := t.Context(), batch.ScopeOf("calls", ""), agent.Attempt{TxnID: 7, Number: 1}
	party := must(udr.RecordType("Party", udr.Field{Name: "caller", Type: udr.StringType}))
	call := udr.New(must(udr.RecordType("Call", udr.Field{Name: "id", Type: udr.StringType}, udr.Field{Name: "from", Type: party})))
	must(0, call.Set("id", udr.StringValue("first")))
	must(0, call.Set("from.caller", udr.StringValue(number)))
	run := must(a.Store.StartRun(ctx, store.Run{Scope: scope, Progress: store.Progress{State: store.Failed, Message: "cannot rate " + number}}))

	entry := func(kind batch.EntryKind) *batch.Entry {
		return &batch.Entry{Scope: scope, Run: run, Kind: kind, Agent: "rate", Errors: []udr.ErrorCode{{Code: "NO_RATE", Message: "none for " + number}}}
	}
	must(0, a.Store.StageEntries(ctx, attempt, []batch.Piece{
		{Number: 1, Data: codec.Append(nil, call), Entry: entry(batch.RecordEntry)}, {Number: 2, Data: []byte(number), Entry: entry(batch.RawEntry)},
	}))
	must(a.Store.FinaliseEntries(ctx, attempt))

	var notes trail.Writer
	origin := &udr.Origin{TraceKey: trail.Key("first")}
	notes.Add(trail.Delivered, "write", origin, 0, "")
	notes.Add(trail.Aggregated, "sum", origin, 0, number)
	notes.Add(trail.Rejected, "rate", origin, 0, "")
	notes.EndPage()
	must(0, a.Store.StageTrail(ctx, attempt, notes.Full[0]))
	rows := usage.Writer{Layout: usage.NewLayout(call.Type(), nil, "")}
	rows.Output, rows.Sinks = "encode", []string{"write"}
	rows.Add(call, &usage.Row{Records: 1})
	must(0, a.Store.StageUsage(ctx, attempt, rows.Take()))
	must(0, a.Store.FinaliseEvents(ctx, attempt, &batch.Audit{TxnID: 7, Attempt: 1, Scope: scope, Run: run, Committed: time.Now()},
		batch.Event{ID: "1", Type: batch.TypeMessage, Message: number}, batch.Event{ID: "2", Type: batch.TypeRun, Message: "run 1 has failed: " + number}))
	must(0, a.Store.FinaliseEvents(ctx, agent.Attempt{TxnID: 8, Number: 1}, &batch.Audit{TxnID: 8, Scope: scope, Run: run, Cancelled: "at " + number}))
	must(a.Edit(ctx, client.Edit{Select: client.Selection{IDs: []int64{1}}, Set: map[string]string{"from.caller": "+" + number}}))
}

func markPersonal(t *testing.T, a server, personal store.Personal) {
	must(0, store.PersonalByScope.Change(t.Context(), a.Store, func(all map[string]store.Personal) error {
		all["other@default"] = personal
		return nil
	}))
}

func bearers(t *testing.T, a server) map[client.Role]string {
	headers := map[client.Role]string{}
	for _, role := range []client.Role{client.Admin, client.Operator, client.Viewer} {
		must(a.SetUser(t.Context(), client.UserChange{Name: string(role), Role: role}))
		headers[role] = "Authorization: Bearer " + must(a.NewToken(t.Context(), string(role), "own"))
	}
	return headers
}

func TestOnlyAViewerHasPersonalFieldsMasked(t *testing.T) {
	a := newAPI(t, "sesame")
	keepNumber(t, a)
	markPersonal(t, a, store.Personal{Fields: map[string]bool{"caller": true}})
	headers := bearers(t, a)
	for route, stays := range map[string]string{
		"/usage?where=id=first":     `{"id":"first","from.caller":"(masked)","weir":{`,
		"/traces?key=first":         `"fields":{"id":"first","from.caller":"(masked)"}`,
		"/ecs/entries?content=true": `"record":{"id":"first","from":{"caller":"(masked)"}}`,
		"/ecs/entries/1":            `"action":"edited"`,
		"/ecs/entries/2":            `"code":"NO_RATE"`,
		"/events":                   `run 1 has failed: (masked)`,
		"/audits":                   `"cancelled":"(masked)"`,
		"/runs":                     `"state":"error"`,
		"/runs/1":                   `"state":"error"`,
		"/workflows":                `"name":"calls"`,
	} {
		for role, header := range headers {
			answer := a.ask("GET", "/v1"+route, "", header)
			shown := answer.Body.String()
			isHidden := !strings.Contains(shown, number) && !strings.Contains(shown, `"bytes"`) && strings.Contains(shown, stays)
			if answer.Code != http.StatusOK || role == client.Viewer && !isHidden || role != client.Viewer && !strings.Contains(shown, number) {
				t.Errorf("%s as %s: %d %s", route, role, answer.Code, shown)
			}
		}
	}
}

func TestAViewerCannotProbeAPersonalField(t *testing.T) {
	a := newAPI(t, "sesame")
	keepNumber(t, a)
	markPersonal(t, a, store.Personal{Fields: map[string]bool{"caller": true}, IsTraced: true})
	headers := bearers(t, a)
	for _, route := range []string{
		"/usage?where=id=first&where=+from.caller+=1", "/usage?by=from.caller", "/usage?sum=from.caller", "/ecs/entries?where=from.caller=1",
		"/ecs/counts?where=from.caller=1", "/traces?key=1", "/aggregates?key=1",
	} {
		for role, header := range headers {
			if answer := a.ask("GET", "/v1"+route, "", header); isProblem(answer, http.StatusForbidden) != (role == client.Viewer) {
				t.Errorf("%s as %s: %d %s", route, role, answer.Code, answer.Body)
			}
		}
	}
}

func TestWithNoPersonalFieldAViewerLacksOnlyRawBytes(t *testing.T) {
	a := newAPI(t, "sesame")
	keepNumber(t, a)
	viewer := bearers(t, a)[client.Viewer]
	if shown := a.ask("GET", "/v1/ecs/entries/2", "", viewer).Body.String(); !strings.Contains(shown, `"text":"(masked)"`) ||
		strings.Contains(shown, `"bytes"`) || !strings.Contains(shown, "none for "+number) {
		t.Error(shown)
	}
	if shown := a.ask("GET", "/v1/usage?where=from.caller="+number, "", viewer).Body.String(); !strings.Contains(shown, number) {
		t.Error(shown)
	}
}
