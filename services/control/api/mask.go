package api

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/usage"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control"
	"github.com/weir/weir/services/control/auth"
	"github.com/weir/weir/services/control/console"
)

// masked stands in the place of what a viewer may not see.
const masked = "(masked)"

// mask hides personal data from one request of a viewer.
type mask struct{ store.Personal }

type maskKey struct{}

// maskViewers gives each request of a viewer its mask, and refuses one that asks after a personal value.
func maskViewers(s *control.Service) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		if auth.CallerOf(ctx.Context()).May(operator) {
			next(ctx)
			return
		}
		request, w := humago.Unwrap(ctx)
		personal, err := s.Workflows.Personal(ctx.Context())
		if err != nil {
			WriteProblem(w, statusOf(err), err.Error())
			return
		}
		m := mask{personal}
		if asked := m.probe(ctx.Operation().Path, request.URL.Query()); asked != "" {
			WriteProblem(w, http.StatusForbidden, asked+" personal, so to search by it needs the role operator")
			return
		}
		next(huma.WithValue(ctx, maskKey{}, m))
	}
}

// probe names the personal value that a query would find out, or returns "".
func (m mask) probe(path string, query url.Values) string {
	for _, term := range slices.Concat(query["where"], query["by"], query["sum"]) {
		if name, _, _ := usage.SplitCondition(term); m.Covers(name) && path != "/v1/audits/groups" {
			return name + " is"
		}
	}
	switch {
	case path == "/v1/traces" && m.IsTraced:
		return "a trace key is"
	case path == "/v1/aggregates" && query.Has("key") && len(m.Fields) > 0:
		return "an aggregate's key may be"
	}
	return ""
}

// maskAnswer changes the body of an answer to a viewer. Each type that can quote a record or a table is named here.
func maskAnswer(ctx huma.Context, _ string, body any) (any, error) {
	m, isViewer := ctx.Context().Value(maskKey{}).(mask)
	if !isViewer {
		return body, nil
	}
	switch body := body.(type) {
	case client.UsagePage:
		each(body.Items, m.record)
	case []client.Ending:
		each(body, m.ending)
	case client.Page[client.Entry]:
		each(body.Items, m.entry)
	case client.EntryDetail:
		m.detail(&body)
		return body, nil
	case client.Page[client.Aggregate]:
		each(body.Items, m.aggregate)
	case client.Page[client.Event]:
		each(body.Items, m.event)
	case client.Page[client.Audit]:
		each(body.Items, m.audit)
	case client.Page[client.Run]:
		each(body.Items, m.run)
	case client.Run:
		m.run(&body)
		return body, nil
	case client.Page[console.WorkflowState]:
		each(body.Items, func(w *console.WorkflowState) {
			m.run(w.Run)
			each(w.Active, m.run)
		})
	case client.Page[client.Source]:
		each(body.Items, func(s *client.Source) { m.detailOf(&s.WaitingFor) })
	case client.Page[client.Schedule]:
		each(body.Items, m.schedule)
	case client.Page[client.RefusedTable]:
		each(body.Items, func(t *client.RefusedTable) { t.Reason = masked })
	case *huma.ErrorModel:
		if body.Status == http.StatusInternalServerError {
			m.text(&body.Detail)
		}
	}
	return body, nil
}

func each[T any](items []T, change func(*T)) {
	for i := range items {
		change(&items[i])
	}
}

// text hides a message whole, since a script may have put a value into it in any form.
func (m mask) text(text *string) {
	if *text != "" && len(m.Fields) > 0 {
		*text = masked
	}
}

// detailOf keeps the start of one of weir's own messages, which quotes others only after a colon.
func (m mask) detailOf(message *string) {
	if start, detail, quotes := strings.Cut(*message, ": "); quotes {
		m.text(&detail)
		*message = start + ": " + detail
	}
}

// record masks the personal members of some JSON at any depth, and keeps their order.
func (m mask) record(value *json.RawMessage) {
	in := json.NewDecoder(bytes.NewReader(*value))
	opening, _ := in.Token() // there may be none
	isObject := opening == json.Delim('{')
	if len(m.Fields) == 0 || !isObject && opening != json.Delim('[') {
		return
	}
	var members [][]byte
	for in.More() {
		var name string
		var label []byte
		if isObject {
			token, _ := in.Token() // a fault shows in the member
			name, _ = token.(string)
			label, _ = json.Marshal(name) // any string can be
			label = append(label, ':')
		}
		var member json.RawMessage
		if err := in.Decode(&member); err != nil {
			break
		}
		if m.Covers(name) {
			member = json.RawMessage(`"` + masked + `"`)
		}
		m.record(&member)
		members = append(members, append(label, member...))
	}
	brackets := []byte("[]")
	if isObject {
		brackets = []byte("{}")
	}
	*value = slices.Concat(brackets[:1], bytes.Join(members, []byte(",")), brackets[1:])
}

func (m mask) ending(e *client.Ending) {
	m.record(&e.Fields)
	m.text(&e.Aggregate)
	if e.Entry != nil {
		m.entry(e.Entry)
	}
	if e.Correction != nil {
		m.text(&e.Correction.Reason)
	}
}

func (m mask) entry(e *client.Entry) {
	m.content(&e.Content)
	m.text(&e.Message)
	for i := range e.Errors {
		m.text(&e.Errors[i].Message)
	}
}

// content leaves no raw bytes, whether or not a field is personal.
func (m mask) content(c *client.Content) {
	m.record(&c.Record)
	c.Bytes = nil
	if c.Text != "" {
		c.Text = masked
	}
}

func (m mask) detail(e *client.EntryDetail) {
	m.entry(&e.Entry)
	if e.Original != nil {
		m.content(e.Original)
	}
	each(e.History, func(h *client.Happening) {
		if h.Action != "replayed" {
			m.text(&h.Detail)
		}
	})
}

// aggregate keeps a key only if its values, which begin with the key's fields, have nothing to hide.
func (m mask) aggregate(a *client.Aggregate) {
	m.text(&a.Unknown)
	if a.Values != nil {
		m.record(a.Values)
	}
	if a.Values == nil || bytes.Contains(*a.Values, []byte(masked)) {
		m.text(&a.Key)
	}
}

func (m mask) event(e *client.Event) {
	switch {
	case e.Type == batch.TypeBatch && e.Level == string(batch.Info): // it has only counts
	case e.Type == batch.TypeBatch, e.Type == batch.TypeRun, e.Type == batch.TypeChange:
		m.detailOf(&e.Message)
	default:
		m.text(&e.Message)
	}
}

func (m mask) audit(a *client.Audit) {
	m.text(&a.Cancelled)
	if a.Correction != nil {
		m.text(&a.Correction.Reason)
	}
}

func (m mask) run(r *client.Run) {
	if r != nil {
		m.text(&r.Message)
	}
}

func (m mask) schedule(s *client.Schedule) {
	if s.Replay == nil {
		return
	}
	each(s.Replay.Select.Where, func(condition *string) {
		if name, _, _ := usage.SplitCondition(*condition); m.Covers(name) {
			*condition = name + "=" + masked
		}
	})
}
