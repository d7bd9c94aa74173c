package simulation

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file has an operator who does what weir's messages say, and no more.

// maxRounds is how often the operator acts on a message before weir counts as stuck.
const maxRounds = 12

var (
	askResolve = regexp.MustCompile(`weir resolve (\d+)`)
	askAccept  = regexp.MustCompile(`weir tables accept (\w+)`)
	askRename  = regexp.MustCompile(`\bin/(\S+) was rotated away`)
	askRest    = regexp.MustCompile(`\bin/(\S+) is waiting for the rest of it`)
	askAgain   = regexp.MustCompile(`\bin/(\S+) was begun, but did not commit`)
)

// answer acts on the message of a run that has failed, and says whether it could.
func (w *world) answer(message string) bool {
	if match := askResolve.FindStringSubmatch(message); match != nil {
		w.resolve(match[1])
		return true
	}
	if match := askAccept.FindStringSubmatch(message); match != nil && w.deckShrunk {
		w.weir("tables", "accept", match[1])
		return true
	}
	return false
}

// resolve asks billing whether it has the batch's file.
func (w *world) resolve(txn string) {
	verdict := "--lost"
	if slices.ContainsFunc(w.delivered(), func(path string) bool { return strings.Contains(filepath.Base(path), txn) }) {
		verdict = "--received"
	}
	w.weir("resolve", txn, verdict)
}

// fix lets every writer finish, and clears all that is open. Then billing must have each call.
func (w *world) fix() {
	w.tell("fix everything:")
	for _, f := range w.files {
		if f.unfinished() {
			w.finish(f)
		}
	}
	w.restoreDeck()
	for range maxRounds {
		w.run()
		v := w.inspect()
		w.checkOpen(v)
		if v.audit.code == 0 && len(v.entries) == 0 {
			w.must(w.model.account(func(*call) bool { return false }))
			return
		}
		if !w.clearSources(v.audit.stderr) && !w.clearEntries(v.entries) && !w.dismissGone(v.audit.stderr) {
			w.t.Fatal("stuck: work is open, and no message names a remedy")
		}
	}
	w.t.Fatalf("stuck: work is open after %d rounds of fixing", maxRounds)
}

// clearSources acts on the audit's message, and says whether it could.
func (w *world) clearSources(message string) (acted bool) {
	for _, match := range askRename.FindAllStringSubmatch(message, -1) {
		if f := w.named(match[1]); f != nil && w.exists(f) {
			name := w.freshName()
			if f.compressed() {
				name += ".gz"
			}
			w.move(f, name)
			acted = true
		}
	}
	for _, match := range askRest.FindAllStringSubmatch(message, -1) {
		// If it was no repeat, the model misses its calls.
		w.weir("dismiss", w.in(match[1]), "--reason", "an earlier or a broken copy")
		acted = true
	}
	return acted
}

// dismissGone answers a doubt whether a source has come again. No sender has lost a byte, so it has.
func (w *world) dismissGone(message string) bool {
	match := askAgain.FindStringSubmatch(message)
	if match != nil {
		w.weir("dismiss", w.in(match[1]), "--reason", "it has come again")
	}
	return match != nil
}

// clearEntries says whether it could close any. One of a file that has gone on is for weir to close.
func (w *world) clearEntries(entries []entry) (acted bool) {
	for _, e := range entries {
		switch {
		case e.Code == "CUT_RECORD":
			w.correct(e)
			acted = true
		case e.Code != "NO_RATE" && (w.isPart(e.Source) || w.brokenOff[e.Source]):
			w.weir("ecs", "discard", "--id", e.ID.String(), "--reason", "a copy that broke off")
			acted = true
		}
	}
	if slices.ContainsFunc(entries, func(e entry) bool { return e.Code == "NO_RATE" }) {
		w.tell("add %s to the deck", unrated)
		w.deck[unrated] = w.between(10, 999)
		w.writeDeck()
		w.weir("ecs", "replay", "--code", "NO_RATE")
		acted = true
	}
	return acted
}

// correct takes one of the two ways that the entry of a cut record offers, unless its part was a duplicate.
func (w *world) correct(e entry) {
	if c := w.model.calls[e.Record.ID]; c != nil && c.billed && strings.Contains(w.execute(w.command("trace", c.id), nil).stdout, "duplicate") {
		w.weir("ecs", "discard", "--id", e.ID.String(), "--reason", "billing has it whole")
		return
	}
	w.must(w.model.takeOut(e.Record.ID))
	if w.oneIn(2) {
		w.weir("ecs", "replay", "--id", e.ID.String(), "--force")
		return
	}
	w.model.calls[e.Record.ID].billed = true
	w.weir("ecs", "discard", "--id", e.ID.String(), "--reason", "corrected in billing")
}

func (w *world) isPart(name string) bool {
	f := w.named(name)
	return f != nil && f.part
}
