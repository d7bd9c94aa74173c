package api

import (
	"context"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/internal/ecs"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control"
)

// maxDeployment holds a workflow with a rate deck of millions of rows.
const maxDeployment = 256 << 20

func addRunRoutes(api *router, s *control.Service) {
	deploy := op(admin, "POST /versions", "Check a workflow and store it as a new version")
	deploy.MaxBodyBytes, deploy.BodyReadTimeout = maxDeployment, 5*time.Minute
	command(api, deploy, s.Versions.Deploy)
	list(api, op(viewer, "GET /versions", "List the versions"), s.Versions.List)

	command(api, op(operator, "POST /runs", "Start a run"), s.Starter.Start)
	route(api, op(viewer, "GET /runs", "List runs"),
		func(ctx context.Context, in *struct {
			client.RunQuery
			Paging
			Ordering
		}) (client.Page[client.Run], error) {
			found, err := s.Supervisor.List(ctx, in.RunQuery, in.of(in.page()))
			return pageOf(found, in.PageSize, func(r client.Run) int64 { return r.ID }), err
		})
	get(api, op(viewer, "GET /runs/{id}", "Get a run as it stands"), s.Supervisor.Get)
	route(api, op(operator, "POST /runs/{id}/stop", "Have a run take no more sources"),
		func(ctx context.Context, in *byIDWith[client.Stop]) (client.Run, error) {
			return s.Supervisor.Stop(ctx, in.ID, in.body())
		})
	route(api, op(operator, "POST /runs/{id}/restart", "Restart a run that is in error or waiting"),
		func(ctx context.Context, in *byIDWith[client.Restart]) (client.Run, error) {
			return s.Starter.Restart(ctx, in.ID, in.body())
		})
	route(api, op(operator, "POST /runs/clean-stale", "Fail the runs whose services are gone"),
		func(ctx context.Context, _ *nothing) ([]client.Run, error) { return s.Supervisor.CleanStale(ctx) })

	command(api, op(operator, "POST /rerates", "Rate batches again, and correct what differs"), s.Starter.Rerate)
	get(api, op(operator, "GET /rerates/{id}/preview", "Get the report of a run that was a preview"), s.Rerates.Preview)

	command(api, op(operator, "POST /schedules", "Add or replace a schedule"), s.Scheduler.Set)
	list(api, op(viewer, "GET /schedules", "List the schedules"), s.Scheduler.List)
	order(api, op(operator, "DELETE /schedules/{name}", "Remove a schedule"),
		func(ctx context.Context, in *byName) error { return s.Scheduler.Remove(ctx, in.Name) })
}

func addStateRoutes(api *router, s *control.Service) {
	accept(api, op(admin, "POST /renames", "Move a workflow's state, history, versions and schedules to a new name"), s.Mover.Rename)
	command(api, op(admin, "POST /resets", "Have a workflow start over, and deliver everything again"), s.Mover.Reset)

	route(api, op(viewer, "GET /sources", "List how far sources have come"),
		func(ctx context.Context, in *struct {
			client.SourceQuery
			Paging
		}) (client.Page[client.Source], error) {
			all, err := s.Sources.List(ctx, in.SourceQuery)
			return cut(all, in.Paging), err
		})
	accept(api, op(operator, "POST /sources/dismissals", "Say that an unread source need not be read"), s.Sources.Dismiss)
	order(api, op(operator, "POST /batches/{id}/cancel", "Send a batch that has not committed to ECS"),
		func(ctx context.Context, in *byID) error { return s.Sources.Cancel(ctx, in.ID) })
	order(api, op(operator, "POST /batches/{id}/resolve", "Say whether an output that is in doubt was received"),
		func(ctx context.Context, in *struct {
			ID   int64 `path:"id"`
			Body client.Resolution
		}) error {
			return s.Sources.Resolve(ctx, in.ID, in.Body)
		})

	route(api, op(viewer, "GET /holdings", "Count the records that wait in aggregates, for their file or in an inbox"),
		func(ctx context.Context, in *pagedPlace) (client.Page[client.Holding], error) {
			all, err := s.Workflows.Buffered(ctx, in.Place)
			return cut(all, in.Paging), err
		})
	route(api, op(viewer, "GET /aggregates", "List the open aggregates and allowances, with their present values"),
		func(ctx context.Context, in *struct {
			client.AggregateQuery
			Paging
		}) (client.Page[client.Aggregate], error) {
			return s.Aggregates.List(ctx, in.AggregateQuery, in.page())
		})
	command(api, op(operator, "POST /flushes", "Start a run that closes all that a workflow holds"), s.Starter.Flush)

	list(api, op(viewer, "GET /tables/refused", "List the lookup tables that seem cut short"), s.Workflows.RefusedTables)
	route(api, op(operator, "POST /tables/refused/{id}/accept", "Let runs use a lookup table that was refused"),
		func(ctx context.Context, in *struct {
			ID string `path:"id"`
		}) (client.RefusedTable, error) {
			return s.Workflows.AcceptTable(ctx, in.ID)
		})
}

// upload is a request whose body is read as it comes.
type upload struct{ body io.Reader }

// uploadByID has the parameters of [byID] too.
type replacement struct {
	ID       int64  `path:"id"`
	Revision string `query:"revision" doc:"If given, the upload is refused unless the entry still has this revision, which is 0 at first."`
	upload
}

// takingBytes returns an operation whose body is a file.
func takingBytes(operation huma.Operation) huma.Operation {
	operation.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"application/octet-stream": {}}}
	return operation
}

func (u *upload) Resolve(ctx huma.Context) []error {
	u.body = ctx.BodyReader()
	_ = ctx.SetReadDeadline(time.Now().Add(24 * time.Hour)) // or else the server's own holds
	return nil
}

func addECSRoutes(api *router, s *control.Service) {
	route(api, op(viewer, "GET /ecs/entries", "Search the entries"),
		func(ctx context.Context, in *struct {
			client.EntryQuery
			Paging
		}) (client.Page[client.Entry], error) {
			found, err := s.ECS.Entries(ctx, in.EntryQuery, in.page())
			return pageOf(found, in.PageSize, func(e client.Entry) int64 { return e.ID }), err
		})
	route(api, op(viewer, "GET /ecs/counts", "Count entries by code"),
		func(ctx context.Context, in *struct {
			client.EntryQuery
			Most int `query:"most" minimum:"0" doc:"A search by a field ends after so many entries."`
		}) (map[string]int64, error) {
			return s.ECS.CountUpTo(ctx, in.EntryQuery, in.Most)
		})
	get(api, op(viewer, "GET /ecs/entries/{id}", "Get an entry with its content and history"), s.ECS.Entry)
	register(api, op(operator, "GET /ecs/entries/{id}/bytes", "Download a cancelled batch or a raw record"),
		func(ctx context.Context, in *struct {
			ID       int64 `path:"id"`
			Original bool  `query:"original"`
		}) (*huma.StreamResponse, error) {
			entry, err := s.ECS.FindBytes(ctx, in.ID)
			if in.Original {
				entry.Revision = 0
			}
			return &huma.StreamResponse{Body: func(answer huma.Context) {
				answer.SetHeader("Content-Type", "application/octet-stream")
				answer.SetHeader("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": ecs.FileName(entry)}))
				if s.ECS.Download(ctx, entry, answer.BodyWriter()) != nil {
					panic(http.ErrAbortHandler) // so that a part is not taken for the whole
				}
			}}, asProblem(ctx, err)
		})
	route(api, takingBytes(op(operator, "PUT /ecs/entries/{id}/bytes", "Replace a cancelled batch or a raw record")),
		func(ctx context.Context, in *replacement) (client.Entry, error) {
			return s.ECS.Upload(ctx, in.ID, in.Revision, in.body)
		})
	command(api, op(operator, "POST /ecs/previews", "Count the entries that a discard or a replay would take, and note which they are"), s.ECS.Preview)
	command(api, op(operator, "POST /ecs/edits", "Edit fields of records"), s.ECS.Edit)
	command(api, op(operator, "POST /ecs/discards", "Give entries up"), s.ECS.Discard)
	command(api, op(operator, "POST /ecs/replays", "Send entries back into their workflows"), s.Starter.Replay)
}

func addHistoryRoutes(api *router, s *control.Service) {
	route(api, op(viewer, "GET /audits", "List the account of each batch"),
		func(ctx context.Context, in *struct {
			client.AuditQuery
			Paging
			Ordering
		}) (client.Page[client.Audit], error) {
			found, err := s.Reports.Audits(ctx, in.AuditQuery, in.of(in.page()))
			return pageOf(found, in.PageSize, func(a client.Audit) int64 { return a.TxnID }), err
		})
	route(api, op(viewer, "GET /audits/groups", "Add up batches by source, day, day of use or workflow"),
		func(ctx context.Context, in *struct {
			client.AuditGroupQuery
			Paging
		}) (client.Page[client.AuditGroup], error) {
			all, err := s.Reports.Groups(ctx, in.AuditGroupQuery)
			return cut(all, in.Paging), err
		})
	route(api, op(viewer, "GET /audits/unsettled", "List what has committed but not reached its end"),
		func(ctx context.Context, in *pagedPlace) (client.Page[string], error) {
			all, err := s.Unsettled.List(ctx, in.Place)
			return cut(all, in.Paging), err
		})
	route(api, op(viewer, "GET /traces", "Find what became of the records with a key"),
		func(ctx context.Context, in *client.TraceQuery) ([]client.Ending, error) {
			endings, err := s.Reports.Trace(ctx, *in)
			if err != nil {
				return nil, err
			}
			return endings, s.Usage.AddFields(ctx, endings)
		})
	route(api, op(viewer, "GET /usage", "Search what was delivered, or add it up"),
		func(ctx context.Context, in *client.UsageQuery) (client.UsagePage, error) {
			return s.Usage.Find(ctx, *in)
		})

	route(api, op(viewer, "GET /events", "List events"),
		func(ctx context.Context, in *struct {
			client.EventQuery
			PageSize
			Ordering
		}) (client.Page[client.Event], error) {
			found, err := s.Reports.Events(ctx, in.EventQuery, in.of(store.Page{After: in.After, Limit: in.Limit}))
			return pageOf(found, in.PageSize, func(e client.Event) int64 { return e.ID }), err
		})
	accept(api, op(operator, "POST /events", "Record an event of your own"), s.Workflows.SendEvent)
	order(api, op(operator, "PUT /debug/{name}", "Switch a workflow's debug events on or off"),
		func(ctx context.Context, in *byNameWith[bool]) error {
			return s.Workflows.SetDebug(ctx, in.Name, in.Body)
		})
}

type byToken struct {
	User string `path:"name"`
	Name string `path:"token" pattern:"^[\\w.-]{1,100}$"`
}

func addSystemRoutes(api *router, s *control.Service) {
	route(api, op(viewer, "GET /system", "Describe the installation and its live services"),
		func(ctx context.Context, _ *nothing) (client.System, error) { return s.System.Describe(ctx) })
	route(api, op(operator, "POST /connections/{name}/test", "Test a connection from the service that would use it"),
		func(ctx context.Context, in *byNameWith[client.ConnectionTest]) ([]client.TestResult, error) {
			return s.System.TestConnection(ctx, in.Name, in.Body)
		})
	command(api, op(admin, "POST /prune", "Remove what is past its retention"), s.Upkeep.Prune)
	command(api, op(admin, "POST /erasures", "Replace an identifier in all that weir keeps, or preview that"), s.Eraser.Erase)
	list(api, op(viewer, "GET /erasures", "List when identifiers have been erased, and by whom"), s.Eraser.List)

	list(api, op(admin, "GET /users", "List the users"), s.Users.List)
	order(api, op(admin, "DELETE /users/{name}", "Remove a user"),
		func(ctx context.Context, in *byName) error { return s.Users.Remove(ctx, in.Name) })
	command(api, op(viewer, "POST /users", "Change your own password or, as an admin, any user"), s.Users.Set)
	route(api, op(viewer, "POST /users/{name}/tokens/{token}", "Make a token of your own or, as an admin, of any user"),
		func(ctx context.Context, in *byToken) (string, error) { return s.Users.NewToken(ctx, in.User, in.Name) })
	order(api, op(viewer, "DELETE /users/{name}/tokens/{token}", "Revoke a token of your own or, as an admin, of any user"),
		func(ctx context.Context, in *byToken) error { return s.Users.RevokeToken(ctx, in.User, in.Name) })
}
