package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/ledger/sqlite"
	"github.com/weir/weir/internal/run"
	storesqlite "github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control"
	"github.com/weir/weir/services/control/api"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// server is a control service with no other service beside it.
type server struct {
	Service *control.Service
	control.Config
	http.Handler
	*client.Client
}

func newAPI(t *testing.T, token string) server {
	kept := must(storesqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db")))
	ldg := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), time.Now))
	cache := &run.Cache{Store: kept, State: ldg, Status: ldg, Catalog: catalog, System: must(system.Load(""))}
	config := control.Config{Store: kept, Ledger: ldg, State: ldg, Status: ldg, Cache: cache, Rewritable: ldg}
	service := control.New(config)
	handler := must(api.Guarded(t.Context(), service, token))
	web := httptest.NewServer(handler)
	t.Cleanup(func() { web.Close(); kept.Close(); ldg.Close() })
	return server{service, config, handler, &client.Client{Server: web.URL, Token: token}}
}

func (a server) ask(method, url, body string, headers ...string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(method, url, strings.NewReader(body)), httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	a.ServeHTTP(answer, request)
	return answer
}

func isProblem(answer *httptest.ResponseRecorder, status int) bool {
	var problem client.Problem
	return answer.Code == status && answer.Header().Get("Content-Type") == "application/problem+json" &&
		json.Unmarshal(answer.Body.Bytes(), &problem) == nil && problem.Status == status && problem.Detail != ""
}

// leastRoles is written out, so that a route cannot change its role unnoticed. A viewer's route that can quote
// a record needs its case in maskAnswer too.
var leastRoles = map[client.Role]string{
	client.Viewer: `GET /versions, GET /runs, GET /runs/{id}, GET /sources, GET /schedules, GET /ecs/entries, GET /ecs/counts,
		GET /ecs/entries/{id}, GET /audits, GET /audits/groups, GET /audits/unsettled, GET /events, GET /system,
		GET /tables/refused, GET /holdings, GET /aggregates, POST /users, POST /users/{name}/tokens/{token}, DELETE /users/{name}/tokens/{token},
		GET /session, POST /session, DELETE /session, GET /flow, GET /agents,
		GET /workflows, GET /workflows/{name}/outline, GET /traces, GET /usage,
		GET /sources/uncollected, GET /runs/failures, GET /erasures,`,
	client.Operator: `POST /runs, POST /runs/{id}/stop, POST /runs/{id}/restart, POST /runs/clean-stale, POST /batches/{id}/cancel,
		POST /schedules, DELETE /schedules/{name}, PUT /ecs/entries/{id}/bytes, POST /ecs/edits, POST /ecs/discards, POST /ecs/replays,
		POST /batches/{id}/resolve, POST /sources/dismissals, POST /tables/refused/{id}/accept, POST /ecs/previews, POST /flushes, POST /rerates, POST /events, PUT /debug/{name}, POST /connections/{name}/test,
		GET /ecs/entries/{id}/lines, POST /ecs/entries/{id}/try, POST /runs/{id}/acknowledge, POST /drafts/lines,
		GET /ecs/entries/{id}/bytes, GET /ecs/entries/{id}/origin, GET /workflows/{name}/files, GET /rerates/{id}/preview, GET /rerates/previews,`,
	client.Admin: `POST /versions, POST /renames, POST /resets, POST /prune, POST /erasures, GET /users, DELETE /users/{name},
		POST /drafts/check, POST /drafts/set, POST /drafts/try, POST /drafts/deploy,
		POST /drafts/agents, POST /drafts/traffic, POST /drafts/uploads, GET /examples, POST /workflows,`,
}

func TestEveryRouteForEachRoleAndForNoCredentials(t *testing.T) {
	a, roles := newAPI(t, "sesame"), []client.Role{client.Viewer, client.Operator, client.Admin}
	tokens := map[client.Role]string{}
	for _, role := range slices.Backward(roles) {
		must(a.SetUser(t.Context(), client.UserChange{Name: string(role), Role: role}))
		tokens[role] = must(a.NewToken(t.Context(), string(role), "own"))
	}
	var document struct{ Paths map[string]map[string]any }
	if err := json.NewDecoder(a.ask("GET", "/openapi.json", "", "Authorization: Bearer sesame").Body).Decode(&document); err != nil {
		t.Fatal(err)
	}
	routes := 0
	for path, methods := range document.Paths {
		for method := range methods {
			routes++
			method = strings.ToUpper(method)
			least := slices.IndexFunc(roles, func(r client.Role) bool { return strings.Contains(leastRoles[r], method+" "+path[len("/v1"):]+",") })
			for rank, role := range roles {
				url := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.Replace(path, "{name}/tokens", string(role)+"/tokens", 1), "1")
				answer := a.ask(method, url, "{}", "Authorization: Bearer "+tokens[role])
				if least < 0 || isProblem(answer, http.StatusForbidden) != (rank < least) || answer.Code == http.StatusUnauthorized || answer.Code >= 500 {
					t.Errorf("%s %s as %s: %d %s", method, path, role, answer.Code, answer.Body)
				}
				for _, header := range []string{"Accept: */*", "Authorization: Bearer barley", "Authorization: Bearer "} {
					if answer := a.ask(method, url, "{}", header); !isProblem(answer, http.StatusUnauthorized) {
						t.Errorf("%s %s with %s: %d", method, path, header, answer.Code)
					}
				}
			}
		}
	}
	if listed := strings.Count(fmt.Sprint(leastRoles), ","); routes != listed {
		t.Errorf("%d routes are described, and %d listed here", routes, listed)
	}
}

func TestWithNoUsersOnlyThisMachineIsServed(t *testing.T) {
	a := newAPI(t, "")
	for _, c := range []struct {
		server, origin string
		want           int
	}{
		{"http://localhost:8080", "", http.StatusNotFound},
		{"http://[::1]:8080", "http://[::1]:8080", http.StatusNotFound},
		{"http://127.0.0.1:8080", "http://page.example", http.StatusForbidden},
		{"http://localhost.example:8080", "", http.StatusForbidden},
	} {
		if answer := a.ask("POST", c.server+"/v1/runs/1/stop", "", "Origin: "+c.origin); !isProblem(answer, c.want) {
			t.Errorf("%+v: %d %s", c, answer.Code, answer.Body)
		}
	}
	if _, err := a.SetUser(t.Context(), client.UserChange{Name: "first", Role: client.Admin}); err == nil {
		t.Error("a first user with no password would lock everyone out")
	}
	must(a.SetUser(t.Context(), client.UserChange{Name: "first", Role: client.Admin, Password: "long enough"}))
	if answer := a.ask("GET", "http://localhost/v1/runs", ""); !isProblem(answer, http.StatusUnauthorized) {
		t.Errorf("once there is a user: %d", answer.Code)
	}
	if stored := must(a.Store.Document(t.Context(), "users")); !strings.Contains(string(stored), "$2a$") || strings.Contains(string(stored), "long enough") {
		t.Errorf("the store holds %s", stored)
	}
}

func TestWrongRequestsGetProblems(t *testing.T) {
	a := newAPI(t, "")
	for _, c := range []struct {
		route, body string
		want        int
	}{
		{"POST /v1/runs", `{"workflow": "` + strings.Repeat("a", 2<<20) + `"}`, http.StatusRequestEntityTooLarge},
		{"POST /v1/runs", `{"workflow": "a", "colour": 1}`, http.StatusUnprocessableEntity},
		{"POST /v1/runs", `{`, http.StatusBadRequest},
		{"POST /v1/versions", `{"dir": "/w", "files": {"../outside": ""}}`, http.StatusUnprocessableEntity},
		{"GET /v1/events?limit=5000", "", http.StatusUnprocessableEntity},
		{"GET /v2/runs", "", http.StatusNotFound},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		if answer := a.ask(method, "http://localhost"+path, c.body, "Content-Type: application/json"); !isProblem(answer, c.want) {
			t.Errorf("%s: %d %s", c.route, answer.Code, answer.Body)
		}
	}
}

func TestTheClientReadsEveryPage(t *testing.T) {
	a, events := newAPI(t, ""), make([]batch.Event, 1000)
	for i := range events {
		events[i] = batch.Event{ID: fmt.Sprint(i), Message: fmt.Sprint(i)}
	}
	must(0, a.Store.StageEvents(t.Context(), agent.Attempt{}, events))
	read := 0
	for event, err := range a.Events(t.Context(), client.EventQuery{}) {
		if err != nil || event.Message != fmt.Sprint(read) {
			t.Fatalf("event %d is %+v: %v", read, event, err)
		}
		read++
	}
	if read != len(events) {
		t.Errorf("read %d events", read)
	}
}
