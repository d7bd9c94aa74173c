package control

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/pkg/client"
)

// maxDeployment holds a workflow with a rate deck of millions of rows.
const maxDeployment = 256 << 20

type (
	withBody[T any] struct{ Body T }
	withID          struct {
		ID int64 `path:"id"`
	}
)

func (s *Service) addRoutes(api huma.API) {
	route(api, huma.Operation{
		OperationID: "deploy", Method: http.MethodPost, Path: "/v1/versions", MaxBodyBytes: maxDeployment, BodyReadTimeout: -1,
		Summary: "Check a workflow and store it as a new version",
	}, func(ctx context.Context, in *withBody[client.Deployment]) (client.Version, error) {
		return s.Deploy(ctx, in.Body)
	})
	route(api, post("start", "/v1/runs", "Start a run"),
		func(ctx context.Context, in *withBody[client.Start]) (client.Run, error) {
			return s.Start(ctx, in.Body)
		})
	route(api, get("status", "/v1/runs/{id}", "Get a run as it stands"),
		func(ctx context.Context, in *withID) (client.Run, error) { return s.Status(ctx, in.ID) })
	route(api, post("stop", "/v1/runs/{id}/stop", "Have a run take no more sources"),
		func(ctx context.Context, in *withID) (client.Run, error) { return s.Stop(ctx, in.ID) })

	route(api, get("list-entries", "/v1/ecs/entries", "List the open entries"),
		func(ctx context.Context, in *struct {
			client.EntryQuery
			Paging
		}) (client.Page[client.Entry], error) {
			return pageOf(in.Paging, s.entries(ctx, in.EntryQuery, in.page()), func(e client.Entry) int64 { return e.ID })
		})
	route(api, get("count-entries", "/v1/ecs/counts", "Count the open entries by code"),
		func(ctx context.Context, in *client.EntryQuery) (map[string]int64, error) {
			return s.CountEntries(ctx, *in)
		})
	route(api, post("replay", "/v1/ecs/replays", "Send entries back into their workflows"),
		func(ctx context.Context, in *withBody[client.Replay]) ([]client.Run, error) {
			return s.Replay(ctx, in.Body)
		})

	route(api, get("list-audits", "/v1/audits", "List the balance of each batch"),
		func(ctx context.Context, in *Paging) (client.Page[client.Audit], error) {
			return pageOf(*in, s.audits(ctx, in.page()), func(a client.Audit) int64 { return a.TxnID })
		})
	route(api, get("list-batches", "/v1/batches", "List the batches under way"),
		func(ctx context.Context, _ *struct{}) ([]client.Batch, error) { return s.Batches(ctx) })
	route(api, get("list-events", "/v1/events", "List the events"),
		func(ctx context.Context, in *Paging) (client.Page[client.Event], error) {
			return pageOf(*in, s.events(ctx, in.page()), func(e client.Event) int64 { return e.ID })
		})
}
