//go:build cluster

package connectors

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
)

// posted is one record in a request.
type posted struct {
	ID     string `json:"id"`
	Record row    `json:"record"`
}

func TestHTTPForwarder(t *testing.T) {
	testForwarder(t, func(s *site) destination {
		certificate, err := sharedCertificate()
		s.must(err)
		server, err := local.StartNginx(s.dir, certificate)
		s.must(err)
		s.Cleanup(server.Kill)
		return destination{
			agents: []string{"post: {connection: it, records: 2}"}, secret: server.Password, refusal: "401 Unauthorized",
			profile: fmt.Sprintf(`{url: "https://%s/usage", user: %s, secret: {env: SECRET}, ca: %q}`, server.Address, local.NginxUser, certificate.CAFile),
			visible: func() []row {
				bodies, err := os.Open(server.BodiesFile)
				s.must(err)
				defer bodies.Close()
				byID := map[string]row{}
				for requests := json.NewDecoder(bodies); requests.More(); {
					var items []posted
					s.must(requests.Decode(&items))
					for _, item := range items {
						byID[item.ID] = item.Record
					}
				}
				return slices.Collect(maps.Values(byID))
			},
		}
	})
}

// receiver is an HTTP server whose answers the test gives, one by one.
type receiver struct {
	*httptest.Server
	site     *site
	requests chan request
}

type request struct {
	body, authorization string
	status              chan int
}

func newReceiver(s *site) receiver {
	r := receiver{site: s, requests: make(chan request, 16)}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body) // the test checks it
		taken := request{string(body), in.Header.Get("Authorization"), make(chan int, 1)}
		r.requests <- taken
		select {
		case status := <-taken.status:
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, "said to "+taken.authorization, status)
		case <-in.Context().Done():
		}
	}))
	s.Cleanup(r.Close)
	return r
}

func (r receiver) next() (taken request) {
	r.site.Helper()
	select {
	case taken = <-r.requests:
	case <-time.After(scenario.Timeout):
		r.site.Fatal("no request has come")
	}
	return taken
}

func (r receiver) answer(status int) request {
	r.site.Helper()
	taken := r.next()
	taken.status <- status
	return taken
}

// refuseThree refuses a request of three records, and then each of them alone.
func (r receiver) refuseThree(status int) request {
	r.site.Helper()
	whole := r.answer(status)
	for range 3 {
		if alone := r.answer(status); !strings.Contains(whole.body, strings.Trim(alone.body, "[]")) {
			r.site.Fatalf("%s is no part of %s", alone.body, whole.body)
		}
	}
	return whole
}

func postThreeRows(t *testing.T) (*site, receiver) {
	t.Parallel()
	s := newSite(t)
	r := newReceiver(s)
	s.secret = "a-token"
	s.setUp(fmt.Sprintf("{url: %q, secret: {env: SECRET}}", r.URL), "disk: in", "decode: {format: jsonl, type: Row}", "post: it")
	s.write("in/a", asLines(s.newRows(3)))
	return s, r
}

func TestAFailedResendKeepsItsRecordsAndTheirIDs(t *testing.T) {
	s, r := postThreeRows(t)
	running := s.start("", "run", ".", "--json")
	first := r.refuseThree(http.StatusForbidden)
	s.says(s.exits(0, running), `"out":0,`, `"errors":3`)
	var items []posted
	s.must(json.Unmarshal([]byte(first.body), &items))
	if len(items) != 3 || items[0].ID == items[1].ID || first.authorization != "Bearer a-token" {
		t.Fatalf("expected three records with IDs of their own, and the token: %v", first)
	}
	for _, status := range []int{http.StatusForbidden, http.StatusOK} {
		if held := s.weir("ecs", "list", "--code", "REFUSED", "--json"); strings.Count(held, `"agent":"post"`) != 3 || !strings.Contains(held, "403 Forbidden: said to Bearer …") {
			t.Fatalf("expected three records to be held, with the cause: %s", held)
		}
		running = s.start("", "ecs", "replay", "--code", "REFUSED")
		answer := r.answer
		if status != http.StatusOK {
			answer = r.refuseThree
		}
		if again := answer(status); again.body != first.body {
			t.Fatalf("the first request was %s, but the resend is %s", first.body, again.body)
		}
		s.exits(0, running)
	}
	if held := s.weir("ecs", "list", "--json"); strings.Contains(held, "REFUSED") {
		t.Errorf("these are still held: %s", held)
	}
	s.checkAudit()
}

func TestOneRefusedRecordWaitsAlone(t *testing.T) {
	s, r := postThreeRows(t)
	running := s.start("", "run", ".", "--json")
	r.answer(http.StatusBadRequest)
	r.answer(http.StatusOK)
	refused := r.answer(http.StatusBadRequest)
	r.answer(http.StatusOK)
	s.says(s.exits(0, running), `"out":2,`, `"errors":1`)
	running = s.start("", "ecs", "replay", "--code", "REFUSED")
	if again := r.answer(http.StatusOK); again.body != refused.body {
		t.Fatalf("%s was refused, but the resend is %s", refused.body, again.body)
	}
	s.exits(0, running)
	s.checkAudit()
}

func TestABusyReceiverIsTriedAgainAndARedirectIsNotFollowed(t *testing.T) {
	s, r := postThreeRows(t)
	running := s.start("", "run", ".")
	first := r.answer(http.StatusTemporaryRedirect)
	s.says(s.exits(1, running), "follows no redirect")
	running = s.start("", "run", ".")
	for _, status := range []int{http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusAccepted} {
		if again := r.answer(status); again.body != first.body {
			t.Fatalf("the first request was %s, but the next is %s", first.body, again.body)
		}
	}
	s.exits(0, running)
	s.checkAudit()
}

func TestWhatTheReceiverMayHaveForgottenIsReplayedOnlyByForce(t *testing.T) {
	s, r := postThreeRows(t)
	setWindow := func(window string) {
		s.setUp(fmt.Sprintf("{url: %q}", r.URL), "disk: in", "decode: {format: jsonl, type: Row}", "post: {connection: it, window: "+window+"}")
	}
	setWindow("1h")
	running := s.start("", "run", ".")
	first := r.answer(http.StatusUnauthorized)
	s.exits(1, running)
	setWindow("1ms")
	s.weir("run", ".")
	setWindow("1h")
	for _, code := range []string{"REFUSED", "MAYBE_SENT"} {
		s.says(s.weir("ecs", "replay", "--code", code, "--json"), `"out":0,`, `"errors":3`)
	}
	running = s.start("", "ecs", "replay", "--code", "MAYBE_SENT", "--force")
	if again := r.answer(http.StatusOK); again.body != first.body {
		t.Fatalf("the first request was %s, but the next is %s", first.body, again.body)
	}
	s.exits(0, running)
	s.checkAudit()
}

func TestTheNextRunGoesOnFromTheRequestThatFailed(t *testing.T) {
	s, r := postThreeRows(t)
	s.setUp(fmt.Sprintf("{url: %q}", r.URL), "disk: in", "decode: {format: jsonl, type: Row}", "post: {connection: it, body: object}")
	running := s.start("", "run", ".")
	r.answer(http.StatusOK)
	r.answer(http.StatusBadRequest)
	failed := r.answer(http.StatusUnauthorized)
	s.exits(1, running)
	running = s.start("", "run", ".", "--json")
	if again := r.answer(http.StatusOK); again.body != failed.body {
		t.Fatalf("%s has failed, but the next request is %s", failed.body, again.body)
	}
	s.exits(0, running)
	running = s.start("", "ecs", "replay", "--code", "REFUSED")
	r.answer(http.StatusOK)
	s.exits(0, running)
	s.checkAudit()
}

func TestARefusalAfterALostAnswerOrAKillNeedsForce(t *testing.T) {
	s, r := postThreeRows(t)
	running := s.start("", "run", ".")
	r.answer(http.StatusGatewayTimeout)
	r.refuseThree(http.StatusForbidden)
	s.exits(0, running)
	s.says(s.weir("ecs", "replay", "--code", "REFUSED", "--json"), `"out":0,`, `"errors":3`)

	s.write("in/b", asLines(s.newRows(3)))
	running = s.start("", "run", ".")
	r.next()
	s.must(running.Process.Kill())
	s.exits(-1, running)
	running = s.start("", "run", ".")
	r.refuseThree(http.StatusForbidden)
	s.exits(0, running)
	s.says(s.weir("ecs", "replay", "--code", "REFUSED", "--json"), `"out":0,`, `"errors":3`)
}
