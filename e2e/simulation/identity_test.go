package simulation

import (
	"os"
	"os/exec"
	"strings"
)

// This file has the slips that could give the same sources and destination a second identity.

func (w *world) changeDirectory() {
	if !w.established {
		return
	}
	dir := pick(w, []string{".", "w", "elsewhere"})
	w.tell("cd to %s", dir)
	w.shell = w.path(dir)
}

// changeName runs the workflow under a new name, and then goes back or carries its state over.
func (w *world) changeName() {
	if !w.established {
		return
	}
	oldName, newName := w.flow.name, w.unique("calls")
	w.setName(newName)
	refusal := w.execute(w.runCommand("w"), nil)
	if refusal.code != 1 {
		w.t.Fatalf("unguarded: a run under a second name exits with %d", refusal.code)
	}
	if strings.Contains(refusal.stderr, "weir rename") && w.oneIn(2) {
		r := w.execute(w.command("rename", oldName, newName), nil)
		if r.code == 0 {
			return
		}
		if !strings.Contains(r.stderr, "run it once more under that name") {
			w.t.Fatalf("stuck: a rename fails, and names no remedy: %s", r.stderr)
		}
	}
	w.setName(oldName)
}

func (w *world) setName(name string) {
	w.tell("set name: %s", name)
	w.flow.name = name
	w.write(w.path("w", "workflow.yaml"), w.flow.yaml())
}

// tryCopy tries other prices in a copy of the folder. Whether that is refused or not, billing must not notice.
func (w *world) tryCopy() {
	if !w.established {
		return
	}
	w.appendCalls()
	w.tell("cp -a w test, and change its prices")
	copier := exec.Command("cp", "-a", w.path("w"), w.path("test"))
	w.must(start(copier))
	w.must(copier.Wait())
	w.write(w.path("test", "rates.csv"), deckText(w.withNewPrices()))
	w.execute(w.runCommand("test"), nil)
	w.tell("rm -r test")
	w.must(os.RemoveAll(w.path("test")))
}
