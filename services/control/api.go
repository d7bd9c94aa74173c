package control

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/pkg/client"
)

// Handler returns the REST API and the console. token, if set, is one with which a caller is an admin.
func (s *Service) Handler(ctx context.Context, token string) (http.Handler, error) {
	g := &guard{
		Service: s, token: token, next: s.OpenHandler(), origins: http.NewCrossOriginProtection(),
		passwords: newThrottle(), tokens: newThrottle(), outdated: memory{},
	}
	_, err := g.users(ctx)
	return g, err
}

// OpenHandler returns the API for requests whose contexts come from [WithUser].
func (s *Service) OpenHandler() http.Handler {
	config := huma.DefaultConfig("weir", "1")
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil // the page would load scripts from elsewhere
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}, "password": {Type: "http", Scheme: "basic"}}
	config.Security = []map[string][]string{{"token": {}}, {"password": {}}}
	mux := http.NewServeMux()
	api := humago.New(mux, config)
	for _, add := range []func(huma.API){s.addRunRoutes, s.addECSRoutes, s.addHistoryRoutes, s.addCorrectionRoutes, s.addSystemRoutes} {
		add(api)
	}
	s.addTableRoutes(api)
	s.addConsoleRoutes(api)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		WriteProblem(w, http.StatusNotFound, "there is no such route for "+r.Method+"; see /openapi.json")
	})
	return mux
}

// op describes the operation at a method and a path, for callers with at least a role.
func op(role client.Role, pattern, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	return huma.Operation{
		OperationID: huma.GenerateOperationID(method, path, nothing{}), Method: method, Path: "/v1" + path, Summary: summary,
		Extensions: map[string]any{"x-role": role},
		Middlewares: huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
			if who := callerOf(ctx.Context()); !who.may(role) {
				_, w := humago.Unwrap(ctx)
				WriteProblem(w, http.StatusForbidden, fmt.Sprintf("this needs the role %s, and %s has the role %s", role, who.name, who.role))
				return
			}
			next(ctx)
		}},
	}
}

type (
	withBody[T any] struct{ Body T }
	nothing         struct{}
)

func route[In, Out any](api huma.API, operation huma.Operation, handle func(context.Context, *In) (Out, error)) {
	huma.Register(api, operation, func(ctx context.Context, in *In) (*withBody[Out], error) {
		out, err := handle(ctx, in)
		return &withBody[Out]{out}, asProblem(ctx, err)
	})
}

// command is route for an operation that takes only a body.
func command[In, Out any](api huma.API, operation huma.Operation, handle func(context.Context, In) (Out, error)) {
	route(api, operation, func(ctx context.Context, in *withBody[In]) (Out, error) { return handle(ctx, in.Body) })
}

// order is route for an operation that answers nothing.
func order[In any](api huma.API, operation huma.Operation, handle func(context.Context, *In) error) {
	route(api, operation, func(ctx context.Context, in *In) (nothing, error) { return nothing{}, handle(ctx, in) })
}

func asProblem(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	status := statusOf(err)
	if status == http.StatusInternalServerError && ctx.Err() == nil {
		slog.ErrorContext(ctx, "a request has failed", "error", err)
	}
	return huma.NewError(status, err.Error())
}

func statusOf(err error) int {
	if problem, refused := errors.AsType[*client.Problem](err); refused {
		return problem.Status
	}
	if _, early := errors.AsType[tooSoon](err); early {
		return http.StatusTooManyRequests
	}
	if _, invalid := errors.AsType[config.Report](err); invalid {
		return http.StatusUnprocessableEntity
	}
	if errors.Is(err, writers.ErrUnfinished) {
		return http.StatusConflict
	}
	if retry.IsTransient(err) {
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
