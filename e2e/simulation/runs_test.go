package simulation

import (
	"fmt"
	"os"
	"time"
)

// crashPoints favours those around publication, after which a sweep leaves the most doubt.
var crashPoints = []string{
	"bound", "claimed", "leased", "in-block", "keys-claimed", "staged",
	"committed", "visible", "settled", "audited", "published", "disposed",
	"committed", "committed", "visible", "visible",
}

// runAndCheck runs the workflow undisturbed, and then looks for each call that billing lacks.
func (w *world) runAndCheck() {
	if w.run() {
		w.checkOpen(w.inspect())
	}
}

// run answers weir's questions until a run ends well. It gives up only for a deck that is cut.
func (w *world) run() bool {
	for range maxRounds {
		r := w.execute(w.runCommand("w"), nil)
		switch {
		case r.code == 0:
			w.model.finish()
			w.forgetPieces()
			w.established = true
			w.deckShrunk = w.deckShrunk && w.deckCut
			return true
		case w.deckCut:
			return false
		case !w.answer(r.stderr):
			w.t.Fatalf("stuck: a run fails, and names no remedy: %s", r.stderr)
		}
	}
	w.t.Fatalf("stuck: %d runs in a row have failed", maxRounds)
	return false
}

func (w *world) runWhileSwept() {
	w.send()
	w.tell("sweep out all through the next run")
	w.execute(w.runCommand("w"), func(*os.Process) { w.takeFiles() })
}

func (w *world) runWhileSwapped() {
	w.send()
	every := time.Duration(w.between(2, 30)) * time.Millisecond
	w.tell("swap out every %s of the next run", every)
	w.execute(w.runCommand("w"), func(*os.Process) {
		time.Sleep(every)
		w.takeFolder()
	})
}

func (w *world) runAndKill() {
	w.appendCalls()
	delay := time.Duration(w.between(10, 100)) * time.Millisecond
	w.tell("kill -9 the next run after %s", delay)
	w.execute(w.runCommand("w"), func(p *os.Process) {
		time.Sleep(delay)
		_ = p.Kill() // it may have ended
	})
}

// runAndCrash often has the consumer come by before the next run, when the most is at stake.
func (w *world) runAndCrash() {
	w.appendCalls()
	visit := fmt.Sprintf("CRASH_AT=%s#%d", pick(w, crashPoints), pick(w, []int{1, 1, 1, 2, 3}))
	w.tell("%s for the next run", visit)
	command := w.runCommand("w")
	command.Env = append(command.Env, visit)
	w.execute(command, nil)
	if w.oneIn(2) {
		pick(w, []func(){w.sweep, w.sweep, w.swap})()
	}
}
