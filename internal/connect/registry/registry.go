// Package registry reads a Confluent schema registry, and never changes it. It knows no schema language.
package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/pkg/agent"
)

const maxImports = 64

// Schema is one as a registry keeps it.
type Schema struct {
	// Type is AVRO or PROTOBUF.
	Type string `json:"schemaType"`
	Text string `json:"schema"`
	// Imports are those that it refers to at any depth, each after its own.
	Imports []Import `json:"-"`
}

// Import is a schema under the name by which another knows it.
type Import struct{ Name, Text string }

// Client asks one registry. It may be used concurrently.
type Client struct{ profile agent.Connection }

// Find returns the client of a web connection.
func Find(config agent.Config, name string) (*Client, error) {
	profile, err := connect.Find(config, name, connect.Web)
	return &Client{profile}, err
}

// entry is any answer of a registry.
type entry struct {
	Schema
	ID         int `json:"id"`
	References []struct {
		Name    string `json:"name"`
		Subject string `json:"subject"`
		Version int    `json:"version"`
	} `json:"references"`
	ErrorCode int `json:"error_code"`
}

var errUnknown = errors.New("the registry has no such schema")

// Schema returns the one with an ID. An error that is neither transient nor fatal is about that schema alone.
func (c *Client) Schema(ctx context.Context, id uint32) (Schema, error) {
	found, err := c.ask(ctx, http.MethodGet, fmt.Sprint("schemas/ids/", id), nil)
	if err != nil {
		return Schema{}, err
	}
	found.Type = cmp.Or(found.Type, "AVRO")
	found.Imports, err = c.appendImports(ctx, nil, found, 0)
	return found.Schema, err
}

func (c *Client) appendImports(ctx context.Context, imports []Import, of entry, depth int) ([]Import, error) {
	for _, reference := range of.References {
		if slices.ContainsFunc(imports, func(known Import) bool { return known.Name == reference.Name }) {
			continue
		}
		if len(imports)+depth >= maxImports {
			return nil, fmt.Errorf("it refers to over %d others, or to itself", maxImports)
		}
		found, err := c.ask(ctx, http.MethodGet, fmt.Sprint("subjects/", url.PathEscape(reference.Subject), "/versions/", reference.Version), nil)
		if err != nil {
			return nil, fmt.Errorf("it refers to %s: %w", reference.Name, err)
		}
		if imports, err = c.appendImports(ctx, imports, found, depth+1); err != nil {
			return nil, err
		}
		imports = append(imports, Import{reference.Name, found.Text})
	}
	return imports, nil
}

// ID returns that of a schema which is registered under a subject. An error is transient or fatal.
func (c *Client) ID(ctx context.Context, subject string, schema Schema) (int, error) {
	body, _ := json.Marshal(schema) // two strings cannot fail
	found, err := c.ask(ctx, http.MethodPost, "subjects/"+url.PathEscape(subject), body)
	switch {
	case errors.Is(err, agent.ErrOutage), errors.Is(err, agent.ErrFatal):
		return 0, err
	case err != nil || found.ID < 1:
		return 0, agent.Fatal(fmt.Errorf("%s does not have the schema under the subject %s; register it there, or set confluent.id", c.profile.Name, subject))
	}
	return found.ID, nil
}

func (c *Client) ask(ctx context.Context, method, path string, body []byte) (found entry, _ error) {
	client, err := connect.WebClient(c.profile)
	if err != nil {
		return found, fmt.Errorf("%s: %w", c.profile.Name, err)
	}
	defer client.CloseIdleConnections()
	target := c.profile
	target.URL = connect.AddressOf(c.profile).JoinPath(path).String()
	err = retry.Briefly(ctx, func() error {
		answer, err := connect.Submit(ctx, client, target, connect.Request{Method: method, Body: body})
		if err == nil {
			found, err = read(answer)
		}
		return err
	})
	if err != nil {
		return found, fmt.Errorf("%s: %w", c.profile.Name, err)
	}
	return found, nil
}

// missing has a registry's codes for a subject, a version and a schema. Any other 404 means a wrong URL.
var missing = []int{40401, 40402, 40403}

func read(answer connect.Answer) (found entry, _ error) {
	err := json.Unmarshal([]byte(answer.Body), &found)
	refusal := fmt.Errorf("expected a schema, but the server answered %d %s: %s", answer.Status, http.StatusText(answer.Status), answer.Said)
	switch status := answer.Status; {
	case status == http.StatusOK && err == nil && found.Text != "":
		return found, nil
	case status == http.StatusOK && len(answer.Body) == connect.AnswerBytes:
		return found, fmt.Errorf("the schema is over the limit of %d KiB", connect.AnswerBytes>>10)
	case status == http.StatusNotFound && slices.Contains(missing, found.ErrorCode):
		return found, errUnknown
	case status == http.StatusOK && err != nil, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return found, agent.Outage(refusal) // an answer that is not JSON may have been cut short
	}
	return found, agent.Fatal(refusal)
}
