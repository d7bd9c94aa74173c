package storetest

import (
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/store"
)

func (f *fixture) usageParts() []store.UsagePart {
	f.t.Helper()
	parts, err := f.UsageParts(f.ctx, store.Place{})
	f.ok(err)
	return parts
}

// deliver commits a batch with one page, of which an attempt that has lost had another.
func (f *fixture) deliver() store.UsagePart {
	f.t.Helper()
	page := usage.Page{Shape: &usage.Shape{Output: awkward[4:]}, Summary: usage.Summary{Rows: 3}, Data: []byte("lost")}
	f.ok(f.StageUsage(f.ctx, lost, page))
	page.Data = []byte(awkward)
	f.ok(f.StageUsage(f.ctx, won, page))
	f.equal(len(f.usageParts()), 0)
	f.finalise(won.TxnID, won.Number, &batch.Audit{TxnID: won.TxnID, Attempt: won.Number, Scope: scope, Run: f.start(store.Run{}), Committed: time.Now()})
	parts := f.usageParts()
	f.equal(len(parts), 1)
	return parts[0]
}

func (f *fixture) reserve(id string, like store.UsagePart) []store.UsagePart {
	f.t.Helper()
	like.Page, like.File = store.PageID{}, store.UsageFile{ID: id}
	f.ok(f.ReserveUsageFile(f.ctx, like))
	return []store.UsagePart{like}
}

// sweep returns what it has had done to the files, in order.
func (f *fixture) sweep() (done string) {
	f.t.Helper()
	note := func(verb string) func(store.UsageFile) error {
		return func(file store.UsageFile) error {
			done += verb + " " + file.ID + ";"
			return nil
		}
	}
	f.ok(f.SweepUsage(f.ctx, note("remove"), note("reveal")))
	return done
}

var usageCases = map[string]func(*fixture){
	"only the usage of the attempt that committed counts": func(f *fixture) {
		page := f.deliver()
		f.equal(page.Rows, 3)
		f.equal(f.got(f.UsagePage(f.ctx, page.Page)), []byte(awkward))
		f.refused(store.ErrNotFound, second(f.UsagePage(f.ctx, store.PageID{Attempt: lost})))
	},
	"a file takes the place of others at once, and is revealed once they are gone": func(f *fixture) {
		page := []store.UsagePart{f.deliver()}
		first, rival := f.reserve("first", page[0]), f.reserve("rival", page[0])
		f.ok(f.ReplaceUsage(f.ctx, page, first))
		f.refused(store.ErrNotFound, f.ReplaceUsage(f.ctx, page, rival))
		f.equal(f.sweep(), "remove rival;reveal first;")
		f.equal(f.sweep(), "")

		f.ok(f.ReplaceUsage(f.ctx, first, f.reserve("merged", page[0])))
		f.equal(len(f.usageParts()), 1)
		f.equal(f.usageParts()[0].File.ID, "merged")
		f.equal(f.sweep(), "remove first;reveal merged;")
	},
	"a reservation that has been swept replaces nothing": func(f *fixture) {
		page := []store.UsagePart{f.deliver()}
		late := f.reserve("late", page[0])
		f.equal(f.sweep(), "remove late;")
		f.refused(store.ErrNotFound, f.ReplaceUsage(f.ctx, page, late))
		f.equal(f.usageParts()[0].Page, page[0].Page)
	},
}
