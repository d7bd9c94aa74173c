package control

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/pkg/client"
)

// maxDraft holds a sample of 16 MiB as base64, and the texts beside it.
const maxDraft = 32 << 20

// addConsoleRoutes adds the operations that pkg/client lacks.
func (s *Service) addConsoleRoutes(api huma.API) {
	huma.Register(api, op(viewer, "POST /session", "Exchange credentials for a browser's cookie"), s.signIn)
	huma.Register(api, op(viewer, "DELETE /session", "End the session of a cookie"), s.signOut)
	route(api, op(viewer, "GET /session", "Say who is calling"),
		func(ctx context.Context, _ *nothing) (identity, error) { return s.identityOf(ctx), nil })

	route(api, op(viewer, "GET /flow", "Add up batches over time, and by agent"), s.flow)
	route(api, op(viewer, "GET /ecs/entries/{id}/origin", "Get the bytes that a record was decoded from"),
		func(ctx context.Context, in *byID) (recordOrigin, error) { return s.originOf(ctx, in.ID) })

	route(api, op(viewer, "GET /workflows", "List the workflows, with their queues and latest runs"),
		func(ctx context.Context, in *Paging) (client.Page[workflowState], error) {
			return cut(s.workflows(ctx))(*in)
		})
	route(api, op(viewer, "GET /workflows/{name}/files", "Get the files of a version"), s.filesOf)
	route(api, op(viewer, "GET /workflows/{name}/outline", "Get the agents, routes and types of a version"), s.outlineVersion)
	route(api, op(viewer, "GET /agents", "Get the JSON Schema of each kind of agent's settings"),
		func(context.Context, *nothing) (agentSchemas, error) { return s.agentSchemas(), nil })

	// A draft can name any file that the service can read, as a deployment can.
	onDraft := func(pattern, summary string) huma.Operation {
		operation := op(admin, pattern, summary)
		operation.MaxBodyBytes = maxDraft
		return operation
	}
	command(api, onDraft("POST /drafts/check", "Check a version with some of its files edited"), s.check)
	command(api, onDraft("POST /drafts/set", "Change one setting of an agent in the text of a workflow"), s.setSetting)
	command(api, onDraft("POST /drafts/try", "Run a draft on a sample, and keep nothing"), s.try)
	command(api, onDraft("POST /drafts/deploy", "Store a draft as a new version"), s.deployDraft)
}
