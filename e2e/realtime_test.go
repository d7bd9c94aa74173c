package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
)

// listener is a job whose workflow takes events over HTTP.
type listener struct {
	*job
	address, url string
	via          *http.Client
}

func newListener(t *testing.T) *listener {
	t.Parallel()
	address, err := local.FreeAddress()
	l := &listener{newFolder(t, scenario.EventsWorkflow), address, "http://" + address, http.DefaultClient}
	l.must(err)
	return l
}

func (l *listener) start(env ...string) *process {
	p := l.command("weir-with-own-agents", "run", ".", "--var", "listen="+l.address)
	p.Env = append(os.Environ(), env...)
	l.must(p.Start())
	for start := time.Now(); time.Since(start) < scenario.Timeout; time.Sleep(10 * time.Millisecond) {
		if connection, err := net.Dial("tcp", l.address); err == nil {
			l.must(connection.Close())
			return p
		}
	}
	l.Fatal("nothing listens")
	return nil
}

// expect posts a body, and checks the status and some text in the answer.
func (l *listener) expect(status int, text, body string, headers ...string) scenario.Receipt {
	l.Helper()
	r, err := scenario.Post(l.Context(), l.via, l.url, body, headers...)
	l.must(err)
	if r.Status != status || !strings.Contains(r.Text, text) {
		l.Errorf("expected %d with %s, but got %d with %s", status, text, r.Status, r.Text)
	}
	return r
}

func (l *listener) expectOut(ids ...string) {
	l.Helper()
	for i, id := range ids {
		ids[i] = event(id) + "\n"
	}
	l.must(scenario.CheckRows(l.path("out"), ids))
}

func event(id string) string { return fmt.Sprintf(`{"id":%q,"units":1}`, id) }

func TestAResentRequestCountsItsNewAndDuplicateEvents(t *testing.T) {
	l := newListener(t)
	p := l.start()
	l.expect(200, `"new":2,`, "["+event("a")+","+event("b")+"]")
	l.expect(200, `"received":3,"new":1,"duplicates":2,"pending":0,"rejected":[]`, "["+event("a")+","+event("b")+","+event("c")+"]")
	l.interrupt(p)
	l.expectOut("a", "b", "c")
}

func TestEachNotationOfEventsIsTakenAndEachRejectIsNamed(t *testing.T) {
	l := newListener(t)
	p := l.start()
	const lines = "application/x-ndjson"
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, event("f"))
	l.must(zipper.Close())

	l.expect(200, `"new":1,`, "\ufeff{\r\n  \"id\": \"a\",\r\n  \"units\": 1\r\n}\r\n")
	l.expect(200, `"new":2,`, event("b")+"\n\n"+event("c"))
	l.expect(200, `"new":1,`, "["+event("d")+"]", "Content-Type", "application/cloudevents-batch+json")
	l.expect(200, `"new":1,`, zipped.String(), "Content-Encoding", "gzip")
	l.expect(200, `"received":0,`, "[]")
	r := l.expect(200, `"new":1,"duplicates":0,"pending":0,"rejected":[{"index":0,"id":"x","code":"BAD_RECORD","message":"units: `,
		`{"id":"x","units":"many"}`+"\r\n"+event("e")+"\r\n{\"id\":", "Content-Type", lines)
	if !strings.Contains(r.Text, `{"index":2,"code":"BAD_RECORD"`) {
		t.Errorf("the line that is cut short is not named: %s", r.Text)
	}

	l.expect(400, "cut short", "["+event("y")+",")
	l.expect(400, "index 1 is not a JSON object", "["+event("y")+",7]")
	l.expect(400, "index 1 holds a control character", event("y")+"\n{\x00}", "Content-Type", lines)
	l.expect(413, "4 MiB", strings.Repeat(" ", 4<<20+1))
	l.expect(403, "", event("y"), "Sec-Fetch-Site", "cross-site")
	l.interrupt(p)
	l.expectOut("a", "b", "c", "d", "e", "f")
	if entries := l.entries(); len(entries) != 2 {
		t.Errorf("ECS holds %+v", entries)
	}
}

func TestACallerWithATokenGetsAPriceOverTLS(t *testing.T) {
	l := newListener(t)
	certificate, err := local.NewCertificate(t.TempDir())
	l.must(err)
	trust, err := certificate.ClientConfig()
	l.must(err)
	l.url, l.via = "https://"+l.address, &http.Client{Transport: &http.Transport{TLSClientConfig: trust}}
	l.edit("workflow.yaml", `"${listen}"`, fmt.Sprintf(`"${listen}", tokens: {env: TOKENS}, cert: %q, key: %q`, certificate.CertFile, certificate.KeyFile))
	l.edit("workflow.yaml", "{ id: string, units: int }", "{ id: string, subject: string, data: Data }\n  Data: { units: int }\n  Price: { who: string, price: decimal(2) }")
	l.edit("workflow.yaml", "  - encode", "  - script: price.weir\n  - reply\n  - encode")
	l.must(os.WriteFile(l.path("price.weir"), []byte("func consume(e Event) { route(Price{who: e.subject, price: decimal(e.data.units) * 0.25}) }"), 0o666))
	p := l.start("TOKENS=one two")
	binary := []string{"Content-Type", "application/json", "Ce-Specversion", "1.0", "Ce-Id", "a", "Ce-Subject", "Zo%C3%AB"}
	l.expect(401, "Bearer TOKEN", `{"units":3}`, binary...)
	l.expect(401, "Bearer TOKEN", `{"units":3}`, append(binary, "Authorization", "Bearer three")...)
	l.expect(200, `"replies":[{"index":0,"record":{"who":"Zoë","price":`, `{"units":3}`, append(binary, "Authorization", "Bearer two")...)
	l.expect(200, `"duplicates":1,"pending":0,"rejected":[],"replies":[{"index":1,"record":{"who":"b","price":`,
		`[{"id":"a","subject":"a","data":{"units":3}},{"id":"b","subject":"b","data":{"units":8}}]`, "Authorization", "Bearer one")
	l.interrupt(p)
	if rows, _ := scenario.ReadRows(l.path("out")); len(rows) != 2 || !strings.Contains(rows[0], "0.75") || !strings.Contains(rows[1], "2.00") {
		t.Errorf("out holds %q", rows)
	}
}

func TestAtTheQueueLimitSendersAreToldToRetry(t *testing.T) {
	l := newListener(t)
	l.edit("workflow.yaml", "types:", "queue_limit: 1\ntypes:")
	l.edit("workflow.yaml", "units: int", `units: int, accountcode: "string?"`)
	l.edit("workflow.yaml", "  - encode", "  - gate: {account: slow, touch: holding, await: go}\n  - encode")
	p, answered := l.start(), make(chan struct{})
	go func() {
		defer close(answered)
		l.expect(200, `"new":1`, `{"id":"a","units":1,"accountcode":"slow"}`)
	}()
	for _, err := os.Stat(l.path("holding")); err != nil && t.Context().Err() == nil; _, err = os.Stat(l.path("holding")) {
		time.Sleep(10 * time.Millisecond)
	}
	if r := l.expect(429, "the queue is full", event("b")); r.Header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
	l.must(os.WriteFile(l.path("go"), nil, 0o666))
	<-answered
	l.expect(200, `"new":1`, event("b"))
	l.interrupt(p)
}

func TestLong_EveryAcknowledgedEventComesOutOnceDespiteKills(t *testing.T) {
	for name, encode := range map[string]string{"a file for each batch": "encode: jsonl", "rolled": "{encode: jsonl, roll: {records: 300}}"} {
		t.Run(name, func(t *testing.T) {
			l := newListener(t)
			l.edit("workflow.yaml", "encode: jsonl", encode)
			load := scenario.StartLoad(t.Context(), scenario.PostEvents, l.address)
			for life := range 6 {
				p := l.start()
				l.must(load.AwaitMore(100 + 170*life))
				l.must(p.Process.Kill())
				l.wasKilled(p, p.Wait())
			}
			p := l.start()
			l.must(load.AwaitMore(100))
			load.Stop()
			l.interrupt(p)
			l.must(load.Check(l.path("out")))
			l.weir("audit")
		})
	}
}
