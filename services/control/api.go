package control

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weir/weir/internal/outage"
	"github.com/weir/weir/internal/settings"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// Handler returns the REST API. With no token, it serves only callers on this machine.
func (s *Service) Handler(token string) http.Handler {
	config := huma.DefaultConfig("weir", "1")
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // the page would load scripts from elsewhere
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	mux := http.NewServeMux()
	s.addRoutes(humago.New(mux, config))
	return guard(token, mux)
}

func get(id, path, summary string) huma.Operation {
	return huma.Operation{OperationID: id, Method: http.MethodGet, Path: path, Summary: summary}
}

func post(id, path, summary string) huma.Operation {
	return huma.Operation{OperationID: id, Method: http.MethodPost, Path: path, Summary: summary}
}

func route[In, Out any](api huma.API, operation huma.Operation, handle func(context.Context, *In) (Out, error)) {
	huma.Register(api, operation, func(ctx context.Context, in *In) (*withBody[Out], error) {
		out, err := handle(ctx, in)
		if err == nil {
			return &withBody[Out]{out}, nil
		}
		status := statusOf(err)
		if status == http.StatusInternalServerError {
			slog.ErrorContext(ctx, "a request has failed", "operation", operation.OperationID, "error", err)
		}
		return nil, huma.NewError(status, err.Error())
	})
}

func statusOf(err error) int {
	if problem, refused := errors.AsType[*client.Problem](err); refused {
		return problem.Status
	}
	if _, invalid := errors.AsType[settings.Report](err); invalid {
		return http.StatusUnprocessableEntity
	}
	if outage.Is(err) {
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// Paging is the parameters of a list.
type Paging struct {
	After int64 `query:"after" minimum:"0" doc:"The next of the page before."`
	Limit int   `query:"limit" minimum:"1" maximum:"1000" default:"500"`
}

func (p Paging) page() store.Page { return store.Page{After: p.After, Limit: p.Limit} }

func pageOf[T any](paging Paging, items iter.Seq2[T, error], place func(T) int64) (client.Page[T], error) {
	page := client.Page[T]{Items: []T{}}
	for item, err := range items {
		if err != nil {
			return page, err
		}
		if page.Items = append(page.Items, item); len(page.Items) == paging.Limit {
			page.Next = place(item)
		}
	}
	return page, nil
}
