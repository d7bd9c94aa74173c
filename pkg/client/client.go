// Package client talks to weir's control service, in a cluster or under "weir serve".
// Its types are those of the REST API, which /openapi.json describes.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Client calls one control service. It is safe for concurrent use.
type Client struct {
	// Server is the service's URL, such as http://127.0.0.1:8080.
	Server string
	// Token is sent with each request, unless it is empty.
	Token string
	// HTTP sends the requests. If it is nil, [http.DefaultClient] does.
	HTTP *http.Client
}

// Problem is a refusal or a failure of the service, as RFC 9457 describes it.
type Problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }

// maxProblem keeps the answer of something that is not weir from filling the memory.
const maxProblem = 1 << 20

// call sends a request, with body as JSON unless that is nil, and decodes the answer.
func call[Answer any](ctx context.Context, c *Client, method, path string, body any) (answer Answer, err error) {
	var content bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&content).Encode(body); err != nil {
			return answer, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.Server, "/")+"/v1"+path, &content)
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	sender := c.HTTP
	if sender == nil {
		sender = http.DefaultClient
	}
	response, err := sender.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		problem := &Problem{Status: response.StatusCode, Detail: "the server answered " + response.Status}
		_ = json.NewDecoder(io.LimitReader(response.Body, maxProblem)).Decode(problem) // a proxy's answer may be anything
		return answer, problem
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("the answer of %s is not one of weir: %w", request.URL.Redacted(), err)
	}
	return answer, nil
}

// Page is a part of a list.
type Page[T any] struct {
	Items []T `json:"items"`
	// Next is the value of the parameter "after" for the following page, or 0 at the end.
	Next int64 `json:"next,omitempty"`
}

// list yields the items of all pages.
func list[T any](ctx context.Context, c *Client, path string, query url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for after := int64(0); ; {
			query.Set("after", strconv.FormatInt(after, 10))
			page, err := call[Page[T]](ctx, c, http.MethodGet, path+"?"+query.Encode(), nil)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if after = page.Next; after == 0 {
				return
			}
		}
	}
}
