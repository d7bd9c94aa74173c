package control_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control"
)

func newService(t *testing.T) *control.Service {
	kept, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { kept.Close() })
	return &control.Service{Store: kept, Roster: &run.Roster{Store: kept}}
}

func ask(handler http.Handler, method, url string, headers ...string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(method, url, nil), httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	handler.ServeHTTP(answer, request)
	return answer
}

func TestEveryRouteNeedsTheToken(t *testing.T) {
	handler := newService(t).Handler("sesame")
	var document struct{ Paths map[string]map[string]any }
	if err := json.NewDecoder(ask(handler, "GET", "/openapi.json", "Authorization: Bearer sesame").Body).Decode(&document); err != nil || len(document.Paths) == 0 {
		t.Fatal("no routes are described:", err)
	}
	for path, methods := range document.Paths {
		for method := range methods {
			for header, admitted := range map[string]bool{"Accept: */*": false, "Authorization: Bearer barley": false, "Authorization: Bearer sesame": true} {
				if code := ask(handler, strings.ToUpper(method), strings.ReplaceAll(path, "{id}", "1"), header).Code; admitted == (code == http.StatusUnauthorized) {
					t.Errorf("%s %s with %s: %d", method, path, header, code)
				}
			}
		}
	}
}

func TestWithNoTokenOnlyThisMachineIsServed(t *testing.T) {
	handler := newService(t).Handler("")
	for _, c := range []struct {
		server, origin string
		want           int
	}{
		{"http://localhost:8080", "", http.StatusNotFound},
		{"http://[::1]:8080", "http://[::1]:8080", http.StatusNotFound},
		{"http://127.0.0.1:8080", "http://page.example", http.StatusForbidden},
		{"http://localhost.example:8080", "", http.StatusForbidden},
	} {
		answer := ask(handler, "POST", c.server+"/v1/runs/1/stop", "Origin: "+c.origin)
		if answer.Code != c.want || answer.Header().Get("Content-Type") != "application/problem+json" {
			t.Errorf("%+v: %d %s", c, answer.Code, answer.Header())
		}
	}
}

func TestTheClientReadsEveryPage(t *testing.T) {
	service, events := newService(t), make([]store.Event, 1000)
	for i := range events {
		events[i] = store.Event{ID: fmt.Sprint(i), Message: fmt.Sprint(i)}
	}
	if err := service.Store.StageEvents(t.Context(), agent.Attempt{}, events); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(service.Handler(""))
	defer server.Close()
	read := 0
	for event, err := range (&client.Client{Server: server.URL}).Events(t.Context()) {
		if err != nil || event.Message != fmt.Sprint(read) {
			t.Fatalf("event %d is %+v: %v", read, event, err)
		}
		read++
	}
	if read != len(events) {
		t.Errorf("read %d events", read)
	}
}

func TestADeployedFileCannotLeaveItsFolder(t *testing.T) {
	_, err := newService(t).Deploy(t.Context(), client.Deployment{Dir: "/w", Files: map[string][]byte{"../outside": nil}})
	if err == nil || !strings.Contains(err.Error(), "must lie in the workflow's folder") {
		t.Errorf("got %v", err)
	}
}
