package storetest

import (
	"bytes"
	"fmt"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

func renew(text []byte) ([]byte, error) {
	return bytes.ReplaceAll(text, []byte("old"), []byte("new")), nil
}

func (f *fixture) contents() []store.Content {
	f.t.Helper()
	return each(f, f.Contents(f.ctx), itself)
}

func (f *fixture) auditWon() {
	f.t.Helper()
	f.finalise(won.TxnID, won.Number, &batch.Audit{TxnID: won.TxnID, Attempt: won.Number, Scope: scope})
}

var rewriteCases = map[string]func(*fixture){
	"texts are rewritten, but not over another's change": func(f *fixture) {
		id := f.start(store.Run{Scope: scope, Keywords: []string{"old"}, Progress: store.Progress{Message: "old"}})
		f.ok(f.StageEvents(f.ctx, agent.Attempt{}, []batch.Event{{ID: "1", Message: "old"}}))
		f.ok(f.StageEvents(f.ctx, won, []batch.Event{{ID: "2", Message: "old" + awkward}}))
		rejected := f.reject(8, entry("a", 1, batch.RecordEntry, "X"))
		f.got(f.Discard(f.ctx, store.Filter{}, store.Change{Detail: "old"}))
		set := func(name, content string) {
			f.ok(f.ChangeDocument(f.ctx, name, func([]byte) ([]byte, error) { return []byte(content), nil }))
		}
		set("quiet", "old")
		set("busy", "old and busy")

		f.ok(f.RewriteTexts(f.ctx, func(_ store.TextKind, text []byte) ([]byte, error) {
			if string(text) == "old and busy" {
				set("busy", "later")
			}
			return renew(text)
		}))
		f.ok(f.Purge(f.ctx))
		f.auditWon()
		f.equal(each(f, f.Events(f.ctx, store.EventFilter{}), func(e batch.Event) string { return e.Message }), []string{"new", "new" + awkward})
		f.equal(f.got(f.Changes(f.ctx, rejected[0].ID)), []store.Change{{Detail: "new"}})
		f.equal(each(f, f.ListRuns(f.ctx, store.RunFilter{Keyword: "new"}), func(r store.Run) []any { return []any{r.ID, r.Message} }), [][]any{{id, "new"}})
		f.equal([]any{f.got(f.Document(f.ctx, "quiet")), f.got(f.Document(f.ctx, "busy"))}, []any{[]byte("new"), []byte("later")})
	},
	"a file that was rewritten is whole again once it is kept anew": func(f *fixture) {
		content := []byte("old\x00\xff")
		checksum := f.got(f.KeepFile(f.ctx, content)).(string)
		f.ok(f.RewriteFiles(f.ctx, func(named string, content []byte) ([]byte, error) {
			f.equal(named, checksum)
			return renew(content)
		}))
		f.equal(f.got(f.File(f.ctx, checksum)), []byte("new\x00\xff"))
		f.got(f.KeepFile(f.ctx, content))
		f.equal(f.got(f.File(f.ctx, checksum)), content)
	},
	"each revision of an entry is replaced by itself": func(f *fixture) {
		rejected := f.reject(8, entry("in/old", 1, batch.RawEntry, "X"))[0]
		f.revise(rejected, 5, 1)
		for _, was := range f.contents() {
			pieces := []batch.Piece{{Number: was.Number, Revision: 9, Data: fmt.Append(nil, was.Revision)}, {Number: was.Number, Revision: 9, Part: 1, Data: []byte("!")}}
			f.ok(f.StageEntries(f.ctx, was.Attempt, pieces))
			f.ok(f.ReplaceContent(f.ctx, was, store.Revision{Entry: *entry("in/new", 1, batch.RawEntry, "Y"), Next: 9, Parts: 2}))
		}
		f.equal(each(f, f.Contents(f.ctx), func(c store.Content) string { return fmt.Sprint(f.content(c.Entry), c.Latest) }), []string{"0!5", "5!5"})
		f.equal(f.sources(store.Filter{Source: "new", Code: "Y"}), "[in/new]")
		f.finaliseEntries(rejected.Attempt, 1)
	},
	"an entry that has been bound since it was read is not replaced": func(f *fixture) {
		f.reject(8, entry("old", 1, batch.RawEntry, "X"))
		was := f.contents()[0]
		f.bind("replay", store.Filter{}, 1, 1)
		f.refused(store.ErrNotFound, f.ReplaceContent(f.ctx, was, store.Revision{Entry: *entry("new", 1, batch.RawEntry, "X")}))
		f.equal([]any{f.sources(store.Filter{}), was.Data}, []any{"[old]", []byte("old")})
	},
	"an audit and its trail are changed": func(f *fixture) {
		pages := f.stageTrail(won, "old", "new", "cut")
		f.auditWon()
		for _, txnID := range []int64{won.TxnID, 99} {
			f.ok(f.ChangeAudit(f.ctx, txnID, func(a *batch.Audit) error {
				a.Erased = true
				return nil
			}))
		}
		f.equal(each(f, f.Audits(f.ctx, store.AuditFilter{}), func(a batch.Audit) bool { return a.Erased }), []bool{true})
		first := store.PageID{Attempt: won}
		f.ok(f.ReplaceTrail(f.ctx, first, pages[1]))
		f.ok(f.CutTrail(f.ctx, store.PageID{Attempt: won, Page: 1}))
		f.equal([]any{f.findTrails(store.AuditFilter{}, "old"), f.findTrails(store.AuditFilter{}, "new")}, []any{[]store.PageID{}, []store.PageID{first}})
		f.equal(f.got(f.TrailPage(f.ctx, first)), pages[1].Notes)
		f.refused(store.ErrNotFound, second(f.TrailPage(f.ctx, store.PageID{Attempt: won, Page: 2})))
	},
	"a compaction cannot bring back a page of usage that has been replaced": func(f *fixture) {
		f.ok(f.StageUsage(f.ctx, won, usage.Page{Shape: new(usage.Shape), Data: bytes.Repeat([]byte("old"), 30_000)}))
		f.auditWon()
		read := f.got(f.UsageParts(f.ctx, store.Place{})).([]store.UsagePart)
		replaced := bytes.Repeat([]byte("new"), 30_000)
		f.ok(f.ReplaceUsagePage(f.ctx, read[0].Page, replaced))
		f.refused(store.ErrNotFound, f.ReplaceUsage(f.ctx, read, nil))
		f.refused(store.ErrNotFound, f.ReplaceUsagePage(f.ctx, read[0].Page, []byte("late")))
		f.ok(f.Purge(f.ctx))
		now := f.got(f.UsageParts(f.ctx, store.Place{})).([]store.UsagePart)
		f.equal([]any{len(now), f.got(f.UsagePage(f.ctx, now[0].Page))}, []any{1, replaced})
	},
}
