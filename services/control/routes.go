package control

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// maxDeployment holds a workflow with a rate deck of millions of rows.
const maxDeployment = 256 << 20

const (
	viewer   = client.Viewer
	operator = client.Operator
	admin    = client.Admin
)

type (
	byID struct {
		ID int64 `path:"id"`
	}
	byName struct {
		Name string `path:"name"`
	}
	byIDWith[T any] struct {
		ID   int64 `path:"id"`
		Body *T
	}
	byToken struct {
		User string `path:"name"`
		Name string `path:"token" pattern:"^[\\w.-]{1,100}$"`
	}
)

// body returns the zero T for a request that has none.
func (in *byIDWith[T]) body() (body T) {
	if in.Body != nil {
		body = *in.Body
	}
	return body
}

func (s *Service) addRunRoutes(api huma.API) {
	deploy := op(admin, "POST /versions", "Check a workflow and store it as a new version")
	deploy.MaxBodyBytes, deploy.BodyReadTimeout = maxDeployment, 5*time.Minute
	command(api, deploy, s.deployFolder)
	route(api, op(viewer, "GET /versions", "List the versions"),
		func(ctx context.Context, in *Paging) (client.Page[client.Version], error) {
			return cut(s.versions(ctx))(*in)
		})

	order(api, op(admin, "POST /renames", "Move a workflow's state, history, versions and schedules to a new name"),
		func(ctx context.Context, in *withBody[client.Rename]) error { return s.rename(ctx, in.Body) })
	command(api, op(admin, "POST /resets", "Have a workflow start over, and deliver everything again"), s.reset)

	command(api, op(operator, "POST /runs", "Start a run"), s.start)
	route(api, op(viewer, "GET /runs", "List runs"),
		func(ctx context.Context, in *struct {
			client.RunQuery
			Paging
			Ordering
		}) (client.Page[client.Run], error) {
			return pageOf(in.PageSize, s.runs(ctx, in.RunQuery, in.of(in.page())), func(r client.Run) int64 { return r.ID })
		})
	route(api, op(viewer, "GET /runs/{id}", "Get a run as it stands"),
		func(ctx context.Context, in *byID) (client.Run, error) { return s.status(ctx, in.ID) })
	route(api, op(operator, "POST /runs/{id}/stop", "Have a run take no more sources"),
		func(ctx context.Context, in *byIDWith[client.Stop]) (client.Run, error) {
			return s.stop(ctx, in.ID, in.body())
		})
	route(api, op(operator, "POST /runs/{id}/restart", "Restart a run that is in error or waiting"),
		func(ctx context.Context, in *byIDWith[client.Restart]) (client.Run, error) {
			return s.restart(ctx, in.ID, in.body())
		})
	route(api, op(operator, "POST /runs/clean-stale", "Fail the runs whose services are gone"),
		func(ctx context.Context, _ *nothing) ([]client.Run, error) { return s.cleanStale(ctx) })

	route(api, op(viewer, "GET /sources", "List how far sources have come"),
		func(ctx context.Context, in *struct {
			client.SourceQuery
			Paging
		}) (client.Page[client.Source], error) {
			return cut(s.sources(ctx, in.SourceQuery))(in.Paging)
		})
	order(api, op(operator, "POST /sources/dismissals", "Say that an unread source need not be read"),
		func(ctx context.Context, in *withBody[client.Dismissal]) error { return s.dismiss(ctx, in.Body) })
	order(api, op(operator, "POST /batches/{id}/cancel", "Send a batch that has not committed to ECS"),
		func(ctx context.Context, in *byID) error { return s.cancel(ctx, in.ID) })
	order(api, op(operator, "POST /batches/{id}/resolve", "Say whether an output that is in doubt was received"),
		func(ctx context.Context, in *struct {
			ID   int64 `path:"id"`
			Body client.Resolution
		}) error {
			return s.resolve(ctx, in.ID, in.Body)
		})

	route(api, op(viewer, "GET /holdings", "Count the records that wait in aggregates, for their file or in an inbox"),
		func(ctx context.Context, in *struct {
			client.Place
			Paging
		}) (client.Page[client.Holding], error) {
			return cut(s.holders(ctx, in.Place))(in.Paging)
		})
	route(api, op(viewer, "GET /aggregates", "List an agent's open aggregates"),
		func(ctx context.Context, in *struct {
			client.Holder
			Paging
		}) (client.Page[client.Aggregate], error) {
			return s.aggregates(ctx, in.Holder, in.Paging)
		})
	command(api, op(operator, "POST /flushes", "Start a run that closes all that a workflow holds"), s.flush)

	command(api, op(operator, "POST /schedules", "Add or replace a schedule"), s.setSchedule)
	route(api, op(viewer, "GET /schedules", "List the schedules"),
		func(ctx context.Context, in *Paging) (client.Page[client.Schedule], error) {
			return cut(s.listSchedules(ctx))(*in)
		})
	order(api, op(operator, "DELETE /schedules/{name}", "Remove a schedule"),
		func(ctx context.Context, in *byName) error { return s.removeSchedule(ctx, in.Name) })
}

// upload is a request whose body is read as it comes.
type upload struct {
	ID   int64 `path:"id"`
	body io.Reader
}

func (u *upload) Resolve(ctx huma.Context) []error {
	u.body = ctx.BodyReader()
	_ = ctx.SetReadDeadline(time.Now().Add(24 * time.Hour)) // or else the server's own holds
	return nil
}

func (s *Service) addECSRoutes(api huma.API) {
	route(api, op(viewer, "GET /ecs/entries", "Search the entries"),
		func(ctx context.Context, in *struct {
			client.EntryQuery
			Paging
		}) (client.Page[client.Entry], error) {
			return pageOf(in.PageSize, s.entries(ctx, in.EntryQuery, in.page()), func(e client.Entry) int64 { return e.ID })
		})
	route(api, op(viewer, "GET /ecs/counts", "Count entries by code"),
		func(ctx context.Context, in *client.EntryQuery) (map[string]int64, error) {
			return s.CountEntries(ctx, *in)
		})
	route(api, op(viewer, "GET /ecs/entries/{id}", "Get an entry with its content and history"),
		func(ctx context.Context, in *byID) (client.EntryDetail, error) { return s.entry(ctx, in.ID) })
	huma.Register(api, op(viewer, "GET /ecs/entries/{id}/bytes", "Download a cancelled batch or a raw record"),
		func(ctx context.Context, in *struct {
			ID       int64 `path:"id"`
			Original bool  `query:"original"`
		}) (*huma.StreamResponse, error) {
			entry, err := s.findBytes(ctx, in.ID)
			return &huma.StreamResponse{Body: func(answer huma.Context) {
				answer.SetHeader("Content-Type", "application/octet-stream")
				answer.SetHeader("Content-Disposition", "attachment; filename=entry-"+strconv.FormatInt(entry.ID, 10))
				if in.Original {
					entry.Revision = 0
				}
				if s.download(ctx, entry, answer.BodyWriter()) != nil {
					panic(http.ErrAbortHandler) // so that a part is not taken for the whole
				}
			}}, asProblem(ctx, err)
		})
	replace := op(operator, "PUT /ecs/entries/{id}/bytes", "Replace a cancelled batch or a raw record")
	replace.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"application/octet-stream": {}}}
	route(api, replace, func(ctx context.Context, in *upload) (client.Entry, error) { return s.upload(ctx, in.ID, in.body) })
	command(api, op(operator, "POST /ecs/previews", "Count the entries that a discard or a replay would take, and note which they are"), s.previewEntries)
	command(api, op(operator, "POST /ecs/edits", "Edit fields of records"), s.edit)
	command(api, op(operator, "POST /ecs/discards", "Give entries up"), s.discard)
	command(api, op(operator, "POST /ecs/replays", "Send entries back into their workflows"), s.replay)
}

func (s *Service) addHistoryRoutes(api huma.API) {
	route(api, op(viewer, "GET /audits", "List the account of each batch"),
		func(ctx context.Context, in *struct {
			client.AuditQuery
			Paging
			Ordering
		}) (client.Page[client.Audit], error) {
			return pageOf(in.PageSize, s.audits(ctx, in.AuditQuery, in.of(in.page())), func(a client.Audit) int64 { return a.TxnID })
		})
	route(api, op(viewer, "GET /audits/groups", "Add up batches by source, day or workflow"),
		func(ctx context.Context, in *struct {
			client.AuditGroupQuery
			Paging
		}) (client.Page[client.AuditGroup], error) {
			return cut(s.auditGroups(ctx, in.AuditGroupQuery))(in.Paging)
		})
	route(api, op(viewer, "GET /audits/unsettled", "List what has committed but not reached its end"),
		func(ctx context.Context, in *struct {
			client.Place
			Paging
		}) (client.Page[string], error) {
			return cut(s.unsettled(ctx, in.Place))(in.Paging)
		})

	route(api, op(viewer, "GET /events", "List events"),
		func(ctx context.Context, in *struct {
			client.EventQuery
			PageSize
			Ordering
		}) (client.Page[client.Event], error) {
			page := in.of(store.Page{After: in.After, Limit: in.Limit})
			return pageOf(in.PageSize, s.events(ctx, in.EventQuery, page), func(e client.Event) int64 { return e.ID })
		})
	order(api, op(operator, "POST /events", "Record an event of your own"),
		func(ctx context.Context, in *withBody[client.OwnEvent]) error { return s.sendEvent(ctx, in.Body) })
	order(api, op(operator, "PUT /debug/{name}", "Switch a workflow's debug events on or off"),
		func(ctx context.Context, in *struct {
			Name string `path:"name"`
			Body bool
		}) error {
			return s.setDebug(ctx, in.Name, in.Body)
		})
}

func (s *Service) addSystemRoutes(api huma.API) {
	route(api, op(viewer, "GET /system", "Describe the installation and its live services"),
		func(ctx context.Context, _ *nothing) (client.System, error) { return s.system(ctx) })
	route(api, op(operator, "POST /connections/{name}/test", "Test a connection from the service that would use it"),
		func(ctx context.Context, in *struct {
			Name string `path:"name"`
			Body client.ConnectionTest
		}) ([]client.TestResult, error) {
			return s.testConnection(ctx, in.Name, in.Body)
		})
	command(api, op(admin, "POST /prune", "Remove what is past its retention"), s.prune)

	route(api, op(admin, "GET /users", "List the users"),
		func(ctx context.Context, in *Paging) (client.Page[client.User], error) {
			return cut(s.listUsers(ctx))(*in)
		})
	order(api, op(admin, "DELETE /users/{name}", "Remove a user"),
		func(ctx context.Context, in *byName) error { return s.removeUser(ctx, in.Name) })
	command(api, op(viewer, "POST /users", "Change your own password or, as an admin, any user"), s.setUser)
	route(api, op(viewer, "POST /users/{name}/tokens/{token}", "Make a token of your own or, as an admin, of any user"),
		func(ctx context.Context, in *byToken) (string, error) { return s.newToken(ctx, in.User, in.Name) })
	order(api, op(viewer, "DELETE /users/{name}/tokens/{token}", "Revoke a token of your own or, as an admin, of any user"),
		func(ctx context.Context, in *byToken) error { return s.revokeToken(ctx, in.User, in.Name) })
}
