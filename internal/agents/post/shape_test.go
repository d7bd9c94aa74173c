package post

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/agenttest"
	"github.com/weir/weir/pkg/udr"
)

// awkward means something in a form, in JSON and in a header.
const awkward = "a&b=\"c\"\r\né"

func newUse(t *testing.T, account string) *udr.Record {
	t.Helper()
	use, err := udr.RecordType("Use",
		udr.Field{Name: "account", Type: udr.StringType}, udr.Field{Name: "units", Type: udr.IntType},
		udr.Field{Name: "time", Type: udr.TimeType}, udr.Field{Name: "ended", Type: udr.TimeType, Optional: true},
		udr.Field{Name: "tags", Type: udr.ListType(udr.StringType), Optional: true})
	if err != nil {
		t.Fatal(err)
	}
	r := udr.New(use)
	for name, value := range map[string]udr.Value{
		"account": udr.StringValue(account), "units": udr.IntValue(1<<53 + 1), "time": udr.TimeValue(time.Date(2026, 3, 27, 9, 0, 0, 5e8, time.UTC)),
	} {
		if err := r.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// postTo runs the agent with further settings against a server.
func postTo(t *testing.T, handler http.HandlerFunc, settings string, records ...*udr.Record) (agenttest.Result, error) {
	server := httptest.NewServer(handler)
	defer server.Close()
	billing := agent.Connection{Name: "billing", URL: server.URL, Secret: func() (string, error) { return "", nil }}
	return agenttest.Run(t.Context(), agenttest.Case{
		Factory: Factory, Settings: "{connection: billing, " + settings + "}", Records: records, Connections: []agent.Connection{billing},
	})
}

func TestARequestHasTheReceiversShape(t *testing.T) {
	const fields = "fields: {p.who: account, p.n: units, at: unix(time), time: time, until: unix(ended), tail: ended}, constants: {v: '1.0'}, "
	const object = `{"at":1774602000,"key":"ID","p":{"n":9007199254740993,"who":"a\u0026b=\"c\"\r\né"},"time":"2026-03-27T09:00:00.5Z","v":"1.0"}`
	for settings, want := range map[string]string{
		"id: key, body: object":                             "application/json " + object,
		"id: key, body: object, under: event":               `application/json {"event":` + object + "}",
		"id: key, under: all, headers: {content-type: x/y}": `x/y {"all":[` + object + "]}",
		"id_header: Idempotency-Key, body: form": "application/x-www-form-urlencoded ID" +
			"at=1774602000&p%5Bn%5D=9007199254740993&p%5Bwho%5D=a%26b%3D%22c%22%0D%0A%C3%A9&time=2026-03-27T09%3A00%3A00.5Z&v=1.0",
	} {
		var got string
		var first sync.Once
		_, err := postTo(t, func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // a part of it would not be what is wanted
			first.Do(func() { got = r.Header.Get("Content-Type") + " " + r.Header.Get("Idempotency-Key") + string(body) })
		}, fields+settings, newUse(t, awkward))
		if got = messageID.ReplaceAllString(got, "ID"); err != nil || got != want {
			t.Errorf("with %s\nexpected %s\n but got %s, %v", settings, want, got, err)
		}
	}
}

var messageID = regexp.MustCompile(`\d+\.[\w-]+-post-0`)

func TestMistakesInAShapeAreNamed(t *testing.T) {
	for settings, want := range map[string]string{
		"fields: {a: account}":                           "could not tell a resend from new usage",
		"id: i, fields: {a: acount}":                     `did you mean "account"`,
		"id: i, fields: {a: unix(units)}":                "unix takes a time",
		"id: i, fields: {i.a: account}":                  "i.a would overwrite i",
		"id: i, fields: {a.: account}":                   "expected a key",
		"id: i, fields: {a: tags}, body: form":           "a form takes single values",
		"id: i, fields: {a: time}, body: form, under: e": "a form has no outer object",
		"body: form":                  "a form needs fields",
		"id: i":                       "id needs fields",
		"constants: {a: b}":           "constants needs fields",
		"id_header: Key":              "set body to object or form",
		"headers: {authorization: x}": "no place for a secret",
		"headers: {Host: x}":          "weir sets Host itself",
		"headers: {a b: x}":           "cannot be the name of a header",
		`headers: {a: "x\r\nb: y"}`:   "has a line end",
	} {
		if _, err := postTo(t, http.NotFound, settings, newUse(t, "acme")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s, expected %q but got %v", settings, want, err)
		}
	}
}

func TestOnlyARecordThatWasSentAloneCanBeADuplicate(t *testing.T) {
	var r *receiver
	p, r := newPoster(func(w http.ResponseWriter, ids []int) {
		if slices.ContainsFunc(ids, func(id int) bool { return r.taken[id] > 0 }) {
			http.Error(w, strings.Repeat("long ", 100)+"seen before", http.StatusUnprocessableEntity)
		}
	})
	p.Duplicate = "seen before"
	for _, size := range []int{30, 100} { // as if the first sending had been cut short
		out := newOutbox(size)
		if _, err := p.Send(t.Context(), out); err != nil || len(out.refused) > 0 || len(r.taken) != size {
			t.Fatalf("of %d, %d were taken and %d refused: %v", size, len(r.taken), len(out.refused), err)
		}
	}
}

func TestARecordThatIsOnlyQuotedIsNoDuplicate(t *testing.T) {
	for _, body := range []string{asObject, asForm} {
		p := poster{Settings: Settings{Body: body, Duplicate: "seen before", ID: "id", Fields: config.Map[string]{{Key: "a", Value: "account"}}}}
		for account, want := range map[string]bool{"acme": true, "seen before": false} {
			use := newUse(t, account)
			p.mapping, _ = newMapping(p.Settings, use.Type())
			text, err := p.encode(agent.Message{Record: use})
			if got := p.isDuplicate([]item{{text: text}}, connect.Answer{Body: "no such account: seen before"}); err != nil || got != want {
				t.Errorf("%s is a duplicate: %v, %v", text, got, err)
			}
		}
	}
}

func TestAKeyThatIsStillInUseIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r *receiver
		p, r := newPoster(func(w http.ResponseWriter, _ []int) {
			if len(r.requests) == 0 {
				w.WriteHeader(http.StatusConflict)
			}
		})
		p.IDHeader = "Idempotency-Key"
		out := newOutbox(1)
		if _, err := p.Send(t.Context(), out); err != nil || len(out.refused) > 0 || r.taken[0] != 1 {
			t.Errorf("taken %v, and refused %v: %v", r.taken, out.refused, err)
		}
	})
}

// datedOutbox has committed at a given time.
type datedOutbox struct {
	*outbox
	committed time.Time
}

func (o datedOutbox) Committed() time.Time { return o.committed }

func TestNothingIsSentOnceTheReceiverMayHaveForgottenIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, r := newPoster(func(http.ResponseWriter, []int) {})
		p.Window = time.Hour
		out := datedOutbox{newOutbox(40), time.Now()}
		for _, refused := range []int{0, 40} {
			time.Sleep(59 * time.Minute)
			if _, err := p.Send(t.Context(), out); err != nil || len(out.refused) != refused || len(r.requests) != 1 {
				t.Fatalf("%d requests, and %d refused: %v", len(r.requests), len(out.refused), err)
			}
		}
		if !strings.Contains(out.refused[1], "look there before you replay it") {
			t.Errorf("the reason is %q", out.refused[1])
		}
	})
}
