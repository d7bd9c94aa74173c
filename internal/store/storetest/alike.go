package storetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/signature"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// alikeEntries are more than a driver keeps together.
const alikeEntries = 1500

// alike returns entries that differ only as those of one source do. The offset of each is ten times its place.
func alike() (pieces []batch.Piece) {
	for i := range int64(alikeEntries) {
		data := call(fmt.Sprint("callee ", i))
		e := entry("/in/a", 1, batch.RecordEntry, "X")
		e.Errors[0].Message += fmt.Sprint(i, "\xff")
		e.Line = i
		e.Offset = 10 * i
		e.TraceKey = ^uint64(i)
		e.Size = int64(len(data))
		pieces = append(pieces, batch.Piece{Number: i + 1, Data: data, Entry: e})
	}
	return pieces
}

// openAlike returns them as the store does, with their data.
func (f *fixture) openAlike() []batch.Entry {
	for _, attempt := range []agent.Attempt{lost, won, won} {
		f.ok(f.StageEntries(f.ctx, attempt, alike()))
	}
	f.finaliseEntries(won, alikeEntries)
	return f.allEntries()
}

func (f *fixture) allEntries() []batch.Entry {
	return each(f, f.Entries(f.ctx, store.Filter{States: anyState, WithData: true}), itself)
}

// requireLines compares both the entries that match and their count.
func (f *fixture) requireLines(filter store.Filter, want ...int64) {
	f.t.Helper()
	f.equal(fmt.Sprint(each(f, f.Entries(f.ctx, filter), func(e batch.Entry) int64 { return e.Line })), fmt.Sprint(want))
	if filter.Page == (store.Page{}) {
		f.equal(f.total(filter), int64(len(want)))
	}
}

func (f *fixture) total(filter store.Filter) (total int64) {
	counts, err := f.CountEntries(f.ctx, filter)
	f.ok(err)
	for _, count := range counts {
		total += count.Entries
	}
	return total
}

var alikeCases = map[string]func(*fixture){
	"entries that are alike come back each as it went in": func(f *fixture) {
		all := f.openAlike()
		f.equal(len(all), alikeEntries)
		for i, piece := range alike() {
			got, want := all[i], piece.Entry
			f.equal([]any{got.ID - all[0].ID, got.Number, got.Origin(), got.Size, got.Data}, []any{int64(i), piece.Number, want.Origin(), want.Size, piece.Data})
			f.equal(got.Cause().Message, string([]rune(want.Cause().Message)))
		}
		bare := all[1100]
		bare.Data = nil
		f.equal(each(f, f.Content(f.ctx, bare), itself), [][]byte{all[1100].Data})
		f.equal(len(each(f, f.Contents(f.ctx), itself)), alikeEntries)
	},
	"filters and pages choose among entries that are alike": func(f *fixture) {
		all := f.openAlike()
		f.requireLines(store.Filter{IDs: []int64{all[1200].ID, all[7].ID, all[alikeEntries-1].ID + 1}}, 7, 1200)
		f.requireLines(store.Filter{Offset: new(int64(50))}, 5)
		f.requireLines(store.Filter{Offset: new(int64(51))})
		f.requireLines(store.Filter{Probes: [][]signature.Probe{{signature.For("callee", udr.StringValue("callee 1300"))}}}, 1300)
		f.requireLines(store.Filter{Page: store.Page{After: all[1022].ID, Limit: 3}}, 1023, 1024, 1025)
		f.requireLines(store.Filter{Page: store.Page{After: all[1026].ID, Limit: 3, Newest: true}}, 1025, 1024, 1023)
		f.requireLines(store.Filter{Page: store.Page{Limit: 1, Newest: true}}, alikeEntries-1)
		f.ok(f.Tag(f.ctx, []batch.Entry{all[3], all[1400]}, "t"))
		f.requireLines(store.Filter{Tag: "t"}, 3, 1400)
		f.bind("tagged", store.Filter{Tag: "t"}, 9, 2)
		f.requireLines(store.Filter{BoundTo: "tagged"}, 3, 1400)
	},
	"a change to some entries leaves those that are like them as they were": func(f *fixture) {
		want := f.openAlike()
		f.bind("first", store.Filter{}, 2, 2)
		f.bind("some", store.Filter{IDs: []int64{want[5].ID, want[6].ID, want[1023].ID}}, 9, 3)
		edited := want[700]
		edited.Data = call("edited")
		f.equal(f.got(f.Revise(f.ctx, []store.Revision{{Entry: edited, Next: 5, Parts: 1}})), int64(1))
		f.ok(f.StageEntries(f.ctx, won, alike()))
		f.finaliseEntries(won, alikeEntries)

		for key, places := range map[string][]int{"first": {0, 1}, "some": {5, 6, 1023}} {
			for _, i := range places {
				want[i].BoundTo = key
			}
		}
		want[700].Revision = 5
		want[700].Data = edited.Data
		f.equal(f.allEntries(), want)

		f.ok(f.CloseEntries(f.ctx, "some", 8))
		parent, err := f.Parent(f.ctx, batch.Entry{Attempt: agent.Attempt{TxnID: 8}, Source: "a", Offset: 60})
		f.equal([]any{parent.ID, err}, []any{want[6].ID, nil})
		f.equal(f.total(store.Filter{}), int64(alikeEntries-3))
	},
	"entries that were discarded together keep their history when one is erased, and are pruned": func(f *fixture) {
		all := f.openAlike()
		f.equal(f.got(f.Discard(f.ctx, store.Filter{}, store.Change{Action: "discarded"})), int64(alikeEntries))
		was := each(f, f.Contents(f.ctx), itself)[10]
		f.ok(f.StageEntries(f.ctx, won, []batch.Piece{{Number: was.Number, Revision: 9, Data: []byte("erased")}}))
		f.ok(f.ReplaceContent(f.ctx, was, store.Revision{Entry: was.Entry, Next: 9, Parts: 1}))
		now := f.allEntries()
		for _, i := range []int{0, 9, 10, 11, 1499} {
			changes, err := f.Changes(f.ctx, all[i].ID)
			f.equal([]any{len(changes), err, slices.Equal(now[i].Data, all[i].Data)}, []any{1, nil, i != 10})
		}
		pruned, err := f.Prune(f.ctx, store.Cutoffs{ClosedEntries: time.Now().Add(time.Hour)}, false)
		f.equal([]any{pruned.Entries, err, len(f.allEntries())}, []any{int64(alikeEntries), nil, 0})
	},
	"entries whose codes alternate are all kept": func(f *fixture) {
		pieces := alike()
		for i := 0; i < len(pieces); i += 3 {
			pieces[i].Entry.Errors[0].Code = "Y"
		}
		f.ok(f.StageEntries(f.ctx, won, pieces))
		f.finaliseEntries(won, alikeEntries)
		f.requireLines(store.Filter{Code: "Y", Page: store.Page{Limit: 3}}, 0, 3, 6)
		f.equal(f.total(store.Filter{Code: "X"}), int64(alikeEntries*2/3))
		f.equal(f.total(store.Filter{ExceptCodes: []string{"X", "Z"}}), int64(alikeEntries/3))
	},
}
