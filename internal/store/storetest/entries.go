package storetest

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/signature"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

func entry(source string, run int64, kind batch.EntryKind, code string) *batch.Entry {
	return &batch.Entry{Scope: scope, Run: run, Kind: kind, Source: source, Errors: []udr.ErrorCode{{Code: code, Message: awkward}}}
}

// stage stages entries of one piece each.
func (f *fixture) stage(attempt agent.Attempt, entries ...*batch.Entry) {
	f.t.Helper()
	pieces := make([]batch.Piece, len(entries))
	for i, e := range entries {
		pieces[i] = batch.Piece{Number: int64(i + 1), Data: []byte(e.Source), Entry: e}
	}
	f.ok(f.StageEntries(f.ctx, attempt, pieces))
}

func (f *fixture) finaliseEntries(winner agent.Attempt, wantWhole int64) {
	f.t.Helper()
	f.equal(f.got(f.FinaliseEntries(f.ctx, winner)), wantWhole)
}

func (f *fixture) sources(filter store.Filter) string {
	f.t.Helper()
	return fmt.Sprint(each(f, f.Entries(f.ctx, filter), func(e batch.Entry) string { return e.Source }))
}

func (f *fixture) bind(key string, filter store.Filter, limit, want int) {
	f.t.Helper()
	f.equal(f.got(f.Bind(f.ctx, key, filter, limit)), want)
}

var lost, won = agent.Attempt{TxnID: 7, Number: 1}, agent.Attempt{TxnID: 7, Number: 2}

// call returns an encoded record with one field.
func call(callee string) []byte {
	t, _ := udr.RecordType("Call", udr.Field{Name: "callee", Type: udr.StringType}) // it is valid
	r := udr.New(t)
	r.Put(0, udr.StringValue(callee))
	return codec.Append(nil, r)
}

var entryCases = map[string]func(*fixture){
	"a probe passes over the records that lack its value, also after an edit": func(f *fixture) {
		var pieces []batch.Piece
		for i, data := range [][]byte{call("ada"), call("bob"), []byte("no record")} {
			e := entry(fmt.Sprint(i), 1, batch.RecordEntry, "X")
			e.Size = int64(len(data))
			pieces = append(pieces, batch.Piece{Number: int64(i), Data: data, Entry: e})
		}
		f.ok(f.StageEntries(f.ctx, won, pieces))
		f.finaliseEntries(won, 3)
		seeking := func(callees ...string) store.Filter {
			var probes []signature.Probe
			for _, callee := range callees {
				probes = append(probes, signature.For("callee", udr.StringValue(callee)))
			}
			return store.Filter{Probes: [][]signature.Probe{probes}}
		}
		f.equal(f.sources(seeking("bob")), "[1 2]")
		f.equal(f.sources(seeking("cy", "ada")), "[0 2]")

		edited := each(f, f.Entries(f.ctx, store.Filter{}), itself)[0]
		edited.Data = call("bob")
		f.equal(f.got(f.Revise(f.ctx, []store.Revision{{Entry: edited, Next: 5, Parts: 1}})), int64(1))
		f.equal(f.sources(seeking("bob")), "[0 1 2]")
		f.equal(f.sources(seeking("ada")), "[2]")
	},
	"a batch with more entries than one statement takes is finalised whole": func(f *fixture) {
		const many = 5002
		entries := slices.Repeat([]*batch.Entry{entry("a", 1, batch.RecordEntry, "X")}, many)
		f.stage(lost, entries...)
		f.stage(won, entries...)
		f.finaliseEntries(won, many)
		f.equal(len(each(f, f.Entries(f.ctx, store.Filter{}), itself)), many)
		f.finaliseEntries(lost, 0)
	},
	"only the entries of the attempt that committed show, once": func(f *fixture) {
		for range 2 {
			f.stage(lost, entry("lost", 1, batch.RecordEntry, "X"))
			f.stage(won, entry("won", 1, batch.RecordEntry, "X"))
		}
		f.equal(f.sources(store.Filter{}), "[]")
		for range 2 {
			f.finaliseEntries(won, 1)
			f.stage(lost, entry("lost", 1, batch.RecordEntry, "X"))
			f.stage(won, entry("won", 1, batch.RecordEntry, "X"))
			f.equal(f.sources(store.Filter{}), "[won]")
		}
		f.finaliseEntries(agent.Attempt{TxnID: won.TxnID}, 0)
		kept := each(f, f.Entries(f.ctx, store.Filter{}), itself)
		f.equal(kept[0].Errors[0].Message, awkward)
		f.equal(each(f, f.Content(f.ctx, kept[0]), itself), [][]byte{[]byte("won")})
		f.equal(len(each(f, f.Content(f.ctx, batch.Entry{Attempt: lost, Number: 1}), itself)), 0)
	},
	"pieces come back in order, and a missing one shows": func(f *fixture) {
		pieces := []batch.Piece{
			{Number: 1, Part: 2, Entry: entry("big", 1, batch.BatchEntry, "CANCELLED")},
			{Number: 1, Part: 1, Data: []byte{0xff}},
			{Number: 1, Part: 0, Data: []byte{0}},
		}
		f.ok(f.StageEntries(f.ctx, won, pieces[:2]))
		f.finaliseEntries(won, 0)
		f.ok(f.StageEntries(f.ctx, won, pieces[2:]))
		f.finaliseEntries(won, 1)
		f.equal(bytes.Join(each(f, f.Content(f.ctx, batch.Entry{Attempt: won, Number: 1}), itself), nil), []byte{0, 0xff})
	},
	"filters choose, count and page": func(f *fixture) {
		elsewhere := entry("d", 3, batch.RecordEntry, "X")
		elsewhere.Scope = "other@default"
		elsewhere.Agent = "decode"
		elsewhere.Time = time.Now()
		f.stage(won, entry("a", 1, batch.RecordEntry, "X"), entry("b", 1, batch.RawEntry, awkward), entry("/in/c", 2, batch.DeferredEntry, ""), elsewhere)
		f.finaliseEntries(won, 4)
		first := each(f, f.Entries(f.ctx, store.Filter{}), itself)[0].ID
		for want, filter := range map[string]store.Filter{
			"[a b /in/c]": {Place: store.PlaceOf(scope)}, "[/in/c d]": {Place: store.Place{Runs: []int64{2, 3}}},
			"[/in/c]": {Source: "c"}, "[a]": {IDs: []int64{first}}, "[d]": {Agent: "decode", Span: store.Span{From: elsewhere.Time}},
			"[b]":     {Code: awkward},
			"[a b d]": {Kinds: batch.ErrorKinds}, "[b /in/c]": {Page: store.Page{After: first, Limit: 2}}, "[]": {Bound: true},
		} {
			f.equal(f.sources(filter), want)
		}
		f.equal(f.got(f.CountEntries(f.ctx, store.Filter{Place: store.PlaceOf(scope)})), []store.Count{
			{Scope: scope, Run: 1, Code: "X", Entries: 1}, {Scope: scope, Run: 1, Code: awkward, Entries: 1}, {Scope: scope, Run: 2, Entries: 1},
		})
	},
	"an entry is bound once, and stays closed": func(f *fixture) {
		entries := []*batch.Entry{entry("a", 1, batch.RecordEntry, "X"), entry("b", 1, batch.RecordEntry, "Y"), entry("c", 1, batch.RecordEntry, "X")}
		f.stage(won, entries...)
		f.finaliseEntries(won, 3)
		f.bind("first", store.Filter{Code: "X"}, 1, 1)
		f.bind("second", store.Filter{Code: "X"}, 9, 1)
		f.bind("third", store.Filter{Code: "X"}, 9, 0)
		f.equal(f.sources(store.Filter{BoundTo: "second"}), "[c]")
		f.ok(f.CloseEntries(f.ctx, "first", 8))
		f.stage(won, entries...)
		f.finaliseEntries(won, 3)
		f.equal(f.sources(store.Filter{}), "[b c]")
	},
	"replays that bind at once share no entry": func(f *fixture) {
		entries := make([]*batch.Entry, 100)
		for i := range entries {
			entries[i] = entry("a", 1, batch.RecordEntry, "X")
		}
		f.stage(won, entries...)
		f.finaliseEntries(won, 100)
		bound, errs := make([]int, 4), make([]error, 4)
		var racing sync.WaitGroup
		for i := range bound {
			racing.Go(func() { bound[i], errs[i] = f.Bind(f.ctx, fmt.Sprint(i), store.Filter{}, 30) })
		}
		racing.Wait()
		f.equal(errs, make([]error, 4))
		f.equal(bound[0]+bound[1]+bound[2]+bound[3], 100)
		for i, want := range bound {
			f.equal(len(each(f, f.Entries(f.ctx, store.Filter{BoundTo: fmt.Sprint(i)}), itself)), want)
		}
	},
}
