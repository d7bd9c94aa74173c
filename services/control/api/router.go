package api

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weir/weir/services/control"
)

// version starts the path of every operation.
const version = "/v1"

// router makes the schemas of an operation when that is first called. A command calls one or two,
// and making all would take longer than its work.
type router struct {
	mux        *http.ServeMux
	service    *control.Service
	operations []func(huma.API)
}

func register[In, Out any](r *router, operation huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	add := func(api huma.API) {
		own := operation
		own.OperationID = huma.GenerateOperationID(own.Method, strings.TrimPrefix(own.Path, version), nothing{})
		huma.Register(api, own, handle)
	}
	r.operations = append(r.operations, add)
	r.mux.Handle(operation.Method+" "+operation.Path, r.lazily(add))
}

// describeAll is for the OpenAPI document.
func (r *router) describeAll(api huma.API) {
	for _, add := range r.operations {
		add(api)
	}
}

// lazily returns an API with the operations that fill adds. It shares nothing, since another may be at work while it is made.
func (r *router) lazily(fill func(huma.API)) http.Handler {
	handler := sync.OnceValue(func() http.Handler {
		mux := http.NewServeMux()
		api := humago.New(mux, newConfig())
		api.UseMiddleware(maskViewers(r.service))
		fill(api)
		mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
			WriteProblem(w, http.StatusNotFound, "there is no such route for "+r.Method+"; see /openapi.json")
		})
		return mux
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
}

func newConfig() huma.Config {
	config := huma.DefaultConfig("weir", "1")
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil // the page would load scripts from elsewhere
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}, "password": {Type: "http", Scheme: "basic"}}
	config.Security = []map[string][]string{{"token": {}}, {"password": {}}}
	config.Transformers = []huma.Transformer{maskAnswer}
	return config
}
