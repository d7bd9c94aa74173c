// Package client talks to weir's control service, in a cluster or under "weir serve".
// Its types are those of the REST API, which /openapi.json describes.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Client calls one control service. It is safe for concurrent use.
type Client struct {
	// Server is the service's URL, such as http://127.0.0.1:8080.
	Server string
	// Token, or else User and Password, are sent with each request, unless they are empty.
	Token, User, Password string
	// HTTP sends the requests. If it is nil, [http.DefaultClient] does.
	HTTP *http.Client
}

// Problem is a refusal or a failure of the service, as RFC 9457 describes it.
type Problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
	// Errors says what is wrong with each part of a request that is invalid.
	Errors []ProblemDetail `json:"errors,omitempty"`
}

// ProblemDetail is what is wrong with one part of a request.
type ProblemDetail struct {
	Location string `json:"location"`
	Message  string `json:"message"`
}

func (p *Problem) Error() string {
	text := p.Detail
	for _, e := range p.Errors {
		text += "\n" + e.Location + ": " + e.Message
	}
	return text
}

// maxProblem keeps the answer of something that is not weir from filling the memory.
const maxProblem = 1 << 20

// send returns the body of the answer to a request, unless that is a [*Problem].
func (c *Client) send(ctx context.Context, method, path, contentType string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.Server, "/")+"/v1"+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	} else if c.User != "" {
		request.SetBasicAuth(c.User, c.Password)
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	problem := &Problem{Status: response.StatusCode, Detail: "the server answered " + response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxProblem)).Decode(problem) // a proxy's answer may be anything
	return nil, problem
}

func decode[Answer any](body io.ReadCloser, failure error) (answer Answer, err error) {
	if failure != nil {
		return answer, failure
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("the answer is not one of weir: %w", err)
	}
	return answer, nil
}

// call sends a request, with body as JSON unless that is nil, and decodes the answer.
func call[Answer any](ctx context.Context, c *Client, method, path string, body any) (answer Answer, err error) {
	var content bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&content).Encode(body); err != nil {
			return answer, err
		}
	}
	return decode[Answer](c.send(ctx, method, path, "application/json", &content))
}

// do is call for a request whose answer holds nothing.
func (c *Client) do(ctx context.Context, method, path string, body any) error {
	_, err := call[struct{}](ctx, c, method, path, body)
	return err
}
