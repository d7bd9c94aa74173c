package simulation

import (
	"regexp"
	"slices"
)

// A view is what an operator sees of the work that is open.
type view struct {
	entries []entry
	audit   result
}

var sourceInMessage = regexp.MustCompile(`\bin/([\w.]*\w)`)

func (w *world) inspect() view {
	return view{w.entries(), w.execute(w.command("audit"), nil)}
}

// checkOpen fails unless each call that has been written is billed, or can be seen to be open.
func (w *world) checkOpen(v view) {
	excused := map[*call]bool{}
	for _, e := range v.entries {
		if e.Code == "CUT_RECORD" && v.audit.code == 0 {
			w.t.Fatal("hidden: the audit is clean, though a record was delivered cut")
		}
		excused[w.model.calls[e.Record.ID]] = true
	}
	for _, s := range w.streams {
		open := v.cancelled(s) || w.namedByAudit(v, s)
		present := w.present(s)
		for _, at := range s.spans {
			if open || at.end > present {
				excused[at.call] = true
			}
		}
	}
	w.must(w.model.account(func(c *call) bool { return excused[c] }))
}

func (v view) cancelled(s *stream) bool {
	return slices.ContainsFunc(v.entries, func(e entry) bool { return e.Code == "CANCELLED" && slices.Contains(s.names, e.Source) })
}

func (w *world) namedByAudit(v view, s *stream) bool {
	if v.audit.code == 0 {
		return false
	}
	for _, match := range sourceInMessage.FindAllStringSubmatch(v.audit.stderr, -1) {
		if f := w.named(match[1]); f != nil && f.stream == s {
			return true
		}
	}
	return false
}

// present is how much of a stream weir can know of. An upload over a file takes its unread tail away for a while.
func (w *world) present(s *stream) int {
	size := 0
	overwritten := false
	for _, f := range w.files {
		if f.stream != s {
			continue
		}
		overwritten = overwritten || f.unfinished()
		if !f.compressed() {
			size = max(size, f.size)
		}
	}
	if overwritten {
		return size
	}
	return s.written
}
