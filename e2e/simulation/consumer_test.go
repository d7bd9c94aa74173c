package simulation

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func (w *world) sweep() {
	w.tell("sweep out")
	w.takeFiles()
}

// takeFiles empties the output folder, of hidden files too, as rsync --remove-source-files does.
func (w *world) takeFiles() {
	entries, err := os.ReadDir(w.out())
	w.must(err)
	for _, entry := range entries {
		// A prefix keeps a file that comes twice from replacing itself. One that is hidden stays so.
		name := w.unique("taken") + "-" + entry.Name()
		if hidden(entry.Name()) {
			name = "." + name
		}
		if err := os.Rename(filepath.Join(w.out(), entry.Name()), w.path("billing", name)); !os.IsNotExist(err) {
			w.must(err)
		}
	}
}

func (w *world) swap() {
	w.tell("mv out billing/; mkdir out")
	w.takeFolder()
}

func (w *world) takeFolder() {
	w.must(os.Rename(w.out(), w.path("billing", w.unique("done"))))
	w.must(os.MkdirAll(w.out(), 0o777))
}

// delivered lists the files that billing has taken or can take. It reads no hidden ones.
func (w *world) delivered() []string {
	var paths []string
	for _, dir := range []string{w.path("billing"), w.out()} {
		w.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !hidden(entry.Name()) {
				paths = append(paths, path)
			}
			return err
		}))
	}
	return paths
}

// checkDelivered holds all that was delivered to the model.
func (w *world) checkDelivered() {
	var rows []string
	for _, path := range w.delivered() {
		content, err := os.ReadFile(path)
		w.must(err)
		body, headed := strings.CutPrefix(string(content), "id,callee,seconds,charge\n")
		body, ended := strings.CutSuffix(body, "\n")
		if !headed || !ended {
			w.t.Fatalf("torn: %s is not a whole file", path)
		}
		rows = append(rows, strings.Split(body, "\n")...)
	}
	w.must(w.model.receive(rows))
}

func hidden(name string) bool {
	return strings.HasPrefix(name, ".")
}
