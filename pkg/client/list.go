package client

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"
)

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
