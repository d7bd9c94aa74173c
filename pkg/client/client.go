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
	"iter"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"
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

// Place chooses things by where and when they came about. A zero field matches all.
type Place struct {
	Workflow string `json:"workflow,omitempty" query:"workflow"`
	Context  string `json:"context,omitempty" query:"context"`
	Run      int64  `json:"run,omitempty" query:"run"`
	// From is included, and To is not.
	From time.Time `json:"from,omitzero" query:"from" required:"false"`
	To   time.Time `json:"to,omitzero" query:"to" required:"false"`
}

// Page is a part of a list.
type Page[T any] struct {
	Items []T `json:"items"`
	// Next is the value of the parameter "after" for the following page, or 0 at the end.
	Next int64 `json:"next,omitempty"`
}

// parameters encodes the fields of a query that are set.
func parameters(query any) url.Values {
	values, of := url.Values{}, reflect.ValueOf(query)
	for _, field := range reflect.VisibleFields(of.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("query"), ",")
		v := of.FieldByIndex(field.Index)
		switch moment, isTime := v.Interface().(time.Time); {
		case name == "" || v.IsZero():
		case isTime:
			values.Set(name, moment.Format(time.RFC3339Nano))
		case v.Kind() == reflect.Slice:
			for _, item := range v.Seq2() {
				values.Add(name, fmt.Sprint(item))
			}
		default:
			values.Set(name, fmt.Sprint(v))
		}
	}
	return values
}

// list yields the items of all pages.
func list[T any](ctx context.Context, c *Client, path string, query any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for values := parameters(query); ; {
			page, err := call[Page[T]](ctx, c, http.MethodGet, path+"?"+values.Encode(), nil)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			values.Set("after", fmt.Sprint(page.Next))
			if page.Next == 0 {
				return
			}
		}
	}
}
