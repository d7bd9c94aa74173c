package control

import (
	"iter"

	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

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

// pageOf is for a list that the store pages.
func pageOf[T any](size PageSize, items iter.Seq2[T, error], place func(T) int64) (client.Page[T], error) {
	all, err := sqldb.Collect(items)
	page := client.Page[T]{Items: append([]T{}, all...)}
	if len(all) == size.Limit {
		page.Next = place(all[len(all)-1])
	}
	return page, err
}

// cut returns a function that pages a list which is read whole.
func cut[T any](all []T, err error) func(Paging) (client.Page[T], error) {
	return func(p Paging) (client.Page[T], error) {
		rest := all[min(p.After, int64(len(all))):]
		page := client.Page[T]{Items: append([]T{}, rest[:min(p.Limit, len(rest))]...)}
		if len(rest) > p.Limit {
			page.Next = p.After + int64(p.Limit)
		}
		return page, err
	}
}

// describeEach yields what describe makes of each stored thing.
func describeEach[Stored, Shown any](stored iter.Seq2[Stored, error], describe func(Stored) Shown) iter.Seq2[Shown, error] {
	return func(yield func(Shown, error) bool) {
		for thing, err := range stored {
			if !yield(describe(thing), err) {
				return
			}
		}
	}
}
