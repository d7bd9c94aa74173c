// Package api is the REST API, and the only part of control that knows HTTP. It maps routes to
// use cases, and their errors to statuses. It must not reach the store or the ledger itself, or
// know any rule of the domain beyond the role that each route needs, and what a viewer may not see.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control"
	"github.com/weir/weir/services/control/auth"
)

// The roles that routes need.
const (
	viewer   = client.Viewer
	operator = client.Operator
	admin    = client.Admin
)

// Unguarded returns the API for requests whose contexts have their caller already.
func Unguarded(s *control.Service) http.Handler {
	api := &router{mux: http.NewServeMux(), service: s}
	addRunRoutes(api, s)
	addStateRoutes(api, s)
	addECSRoutes(api, s)
	addHistoryRoutes(api, s)
	addSystemRoutes(api, s)
	addConsoleRoutes(api, s)
	api.mux.Handle("/", api.lazily(api.describeAll))
	return api.mux
}

// op describes the operation at a method and a path, for callers with at least a role.
func op(role client.Role, pattern, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	return huma.Operation{
		Method: method, Path: version + path, Summary: summary,
		Extensions: map[string]any{"x-role": role},
		Middlewares: huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
			if who := auth.CallerOf(ctx.Context()); !who.May(role) {
				_, w := humago.Unwrap(ctx)
				WriteProblem(w, http.StatusForbidden, fmt.Sprintf("this needs the role %s, and %s has the role %s", role, who.Name, who.Role))
				return
			}
			next(ctx)
		}},
	}
}

// The parameters that several routes have.
type (
	nothing         struct{}
	withBody[T any] struct{ Body T }
	byID            struct {
		ID int64 `path:"id"`
	}
	byName struct {
		Name string `path:"name"`
	}
	byNameWith[T any] struct {
		Name string `path:"name"`
		Body T
	}
	// byIDWith has a body that may be left out.
	byIDWith[T any] struct {
		ID   int64 `path:"id"`
		Body *T
	}
	pagedPlace struct {
		client.Place
		Paging
	}
)

// body returns the zero T for a request that has none.
func (in *byIDWith[T]) body() (body T) {
	if in.Body != nil {
		body = *in.Body
	}
	return body
}

// route adds an operation that answers with JSON.
func route[In, Out any](api *router, operation huma.Operation, handle func(context.Context, *In) (Out, error)) {
	register(api, operation, func(ctx context.Context, in *In) (*withBody[Out], error) {
		out, err := handle(ctx, in)
		return &withBody[Out]{out}, asProblem(ctx, err)
	})
}

// command adds an operation that takes only a body.
func command[In, Out any](api *router, operation huma.Operation, handle func(context.Context, In) (Out, error)) {
	route(api, operation, func(ctx context.Context, in *withBody[In]) (Out, error) { return handle(ctx, in.Body) })
}

// order adds an operation that answers nothing.
func order[In any](api *router, operation huma.Operation, handle func(context.Context, *In) error) {
	route(api, operation, func(ctx context.Context, in *In) (nothing, error) { return nothing{}, handle(ctx, in) })
}

// accept adds an operation that takes only a body, and answers nothing.
func accept[In any](api *router, operation huma.Operation, handle func(context.Context, In) error) {
	order(api, operation, func(ctx context.Context, in *withBody[In]) error { return handle(ctx, in.Body) })
}

// get adds an operation that takes only an ID.
func get[Out any](api *router, operation huma.Operation, handle func(context.Context, int64) (Out, error)) {
	route(api, operation, func(ctx context.Context, in *byID) (Out, error) { return handle(ctx, in.ID) })
}

// list adds an operation that pages a list which is read whole.
func list[T any](api *router, operation huma.Operation, read func(context.Context) ([]T, error)) {
	route(api, operation, func(ctx context.Context, in *Paging) (client.Page[T], error) {
		all, err := read(ctx)
		return cut(all, *in), err
	})
}

// PageSize is the parameter that every list has.
type PageSize struct {
	Limit int `query:"limit" minimum:"1" maximum:"1000" default:"500"`
}

// Paging is the parameters of a list.
type Paging struct {
	After int64 `query:"after" minimum:"0" doc:"The next of the page before."`
	PageSize
}

func (p Paging) page() store.Page { return store.Page{After: p.After, Limit: p.Limit} }

// Ordering is the parameter of a list that can be turned round.
type Ordering struct {
	Newest bool `query:"newest" doc:"List the newest first."`
}

func (o Ordering) of(page store.Page) store.Page {
	page.Newest = o.Newest
	return page
}

// pageOf makes a page of items that the store has paged. place gives the After of the next.
func pageOf[T any](items []T, size PageSize, place func(T) int64) client.Page[T] {
	page := client.Page[T]{Items: append([]T{}, items...)}
	if len(items) == size.Limit {
		page.Next = place(items[len(items)-1])
	}
	return page
}

// cut takes a page out of a whole list.
func cut[T any](all []T, p Paging) client.Page[T] {
	rest := all[min(p.After, int64(len(all))):]
	page := client.Page[T]{Items: append([]T{}, rest[:min(p.Limit, len(rest))]...)}
	if len(rest) > p.Limit {
		page.Next = p.After + int64(p.Limit)
	}
	return page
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

// statuses holds the status of each kind of refusal.
var statuses = map[error]int{
	refusal.ErrInvalid:         http.StatusUnprocessableEntity,
	refusal.ErrNotFound:        http.StatusNotFound,
	refusal.ErrConflict:        http.StatusConflict,
	refusal.ErrTooLarge:        http.StatusRequestEntityTooLarge,
	refusal.ErrForbidden:       http.StatusForbidden,
	refusal.ErrUnauthenticated: http.StatusUnauthorized,
}

func statusOf(err error) int {
	if refused, is := errors.AsType[*refusal.Error](err); is {
		return statuses[refused.Kind]
	}
	if _, early := errors.AsType[auth.TooSoonError](err); early {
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

// WriteProblem answers a request as the API's own errors do.
func WriteProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(client.Problem{Status: status, Title: http.StatusText(status), Detail: detail}) // the caller has gone
}
