package api

import (
	"context"
	"encoding/json"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/internal/dryrun"
	"github.com/weir/weir/internal/ecs"
	"github.com/weir/weir/services/control"
	"github.com/weir/weir/services/control/console"
)

// maxDraft holds a sample of 16 MiB as base64, and the texts beside it.
const maxDraft = 32 << 20

// addConsoleRoutes adds the operations that pkg/client lacks.
func addConsoleRoutes(api *router, s *control.Service) {
	addSessionRoutes(api, s)
	route(api, op(viewer, "GET /flow", "Add up batches over time, and by agent"), s.Reports.Flow)
	get(api, op(operator, "GET /ecs/entries/{id}/origin", "Get the bytes that a record was decoded from"), s.ECS.Origin)
	route(api, op(operator, "GET /ecs/entries/{id}/lines", "Get some lines of a cancelled batch, unpacked"),
		func(ctx context.Context, in *struct {
			ID   int64 `path:"id"`
			Line int64 `query:"line" minimum:"0" doc:"The one in the middle. It is that of the error unless set."`
		}) (ecs.Excerpt, error) {
			return s.ECS.Excerpt(ctx, in.ID, in.Line)
		})
	route(api, op(operator, "POST /ecs/entries/{id}/try", "Show what a replay would make of other text for an undecoded record"),
		func(ctx context.Context, in *byIDWith[console.Repair]) (*dryrun.TryResult, error) {
			entry, err := s.ECS.FindBytes(ctx, in.ID)
			if err != nil {
				return nil, err
			}
			return s.Editor.TryRepair(ctx, entry, in.body())
		})
	route(api, op(operator, "GET /rerates/previews", "Get the reports of the runs of one preview, as one"),
		func(ctx context.Context, in *struct {
			Runs []int64 `query:"run,explode" required:"true"`
		}) (json.RawMessage, error) {
			return s.Rerates.MergedPreview(ctx, in.Runs)
		})
	route(api, op(viewer, "GET /sources/uncollected", "List the files in collectors' folders that no run is about to take"), s.Folders.Uncollected)
	list(api, op(viewer, "GET /runs/failures", "List the failed runs that no later one has made good"), s.Overview.Failures)
	order(api, op(operator, "POST /runs/{id}/acknowledge", "Take a failed run off that list"),
		func(ctx context.Context, in *byID) error { return s.Overview.Acknowledge(ctx, in.ID) })

	list(api, op(viewer, "GET /workflows", "List the workflows, with their queues and latest runs"), s.Overview.Workflows)
	route(api, op(operator, "GET /workflows/{name}/files", "Get the files of a version"), s.Editor.Files)
	route(api, op(viewer, "GET /workflows/{name}/outline", "Get the agents, routes and types of a version"), s.Editor.Outline)
	route(api, op(viewer, "GET /agents", "Get the JSON Schema of each kind of agent's settings"),
		func(context.Context, *nothing) (console.AgentSchemas, error) { return s.Editor.AgentSchemas(), nil })

	// A draft can name any file that the service can read, as a deployment can.
	onDraft := func(pattern, summary string) huma.Operation {
		operation := op(admin, pattern, summary)
		operation.MaxBodyBytes = maxDraft
		return operation
	}
	command(api, onDraft("POST /drafts/check", "Check a version with some of its files edited"), s.Editor.Check)
	command(api, onDraft("POST /drafts/set", "Change one setting of an agent in the text of a workflow"), s.Editor.SetSetting)
	command(api, onDraft("POST /drafts/try", "Run a draft on a sample, and keep nothing"), s.Editor.Try)
	command(api, onDraft("POST /drafts/agents", "Add an agent to the text of a workflow, or remove one"), s.Editor.ChangeAgents)
	command(api, onDraft("POST /drafts/traffic", "Preview a re-rate of recent batches by a draft"), s.Editor.RateTraffic)
	route(api, takingBytes(op(admin, "POST /drafts/uploads", "Keep a file for a draft to name")),
		func(ctx context.Context, in *upload) (console.WorkflowFile, error) {
			return s.Editor.Upload(ctx, in.body)
		})
	search := op(operator, "POST /drafts/lines", "Search a large file, or its differences from a version's")
	search.MaxBodyBytes = maxDraft
	command(api, search, s.Editor.SearchLines)
	route(api, op(admin, "GET /examples", "List what a new workflow can be made from"),
		func(context.Context, *nothing) (console.Beginnings, error) { return s.Editor.Beginnings() })
	command(api, onDraft("POST /workflows", "Make a workflow from an example or a sample, and deploy it"), s.Editor.Create)
	command(api, onDraft("POST /drafts/deploy", "Store a draft as a new version"), s.Editor.Deploy)
}
