package simulation

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A world is one seed's folder, and all that its people know about it.
type world struct {
	t       *testing.T
	random  *rand.Rand
	program string
	root    string
	story   []string
	model   *model
	flow    workflow

	// clock is the time of the last write. It is hours behind, so that no run waits for a file to settle.
	clock time.Time
	// serials count the names that have been made of each prefix.
	serials map[string]int
	// home is the folder from which weir is first run, which gets the data folder.
	home string
	// shell is the folder from which weir is run now.
	shell string
	// established says that a run has ended well, so weir has a deck and an identity to compare with.
	established bool

	deck deck
	// deckCut says that the deck's file holds only a part of it.
	deckCut bool
	// deckShrunk says that a prefix was dropped on purpose, which weir may ask about.
	deckShrunk bool

	streams []*stream
	files   []*file
	// pieces holds the closed and unfinished files that a run may have read, by name.
	pieces map[string]piece
	// brokenOff holds the names of those that were gone, or had shrunk, before a run could see them go on.
	brokenOff map[string]bool
}

func newWorld(t *testing.T, program string, seed int) *world {
	w := &world{
		t:         t,
		random:    generator(seed, 0),
		program:   program,
		root:      t.ArtifactDir(),
		model:     newModel(),
		brokenOff: map[string]bool{},
		pieces:    map[string]piece{},
		serials:   map[string]int{},
		clock:     time.Now().Add(-3 * time.Hour),
	}
	t.Cleanup(func() {
		for _, f := range w.files {
			f.close()
		}
		t.Logf("-seed %d did this:\n%s", seed, strings.Join(w.story, "\n"))
	})
	w.install()
	return w
}

func generator(seed, step int) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(seed), uint64(step)))
}

// tell adds a line to the list of actions that a failure prints.
func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, strings.ReplaceAll(fmt.Sprintf(format, args...), w.root+"/", ""))
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) path(names ...string) string {
	return filepath.Join(w.root, filepath.Join(names...))
}

func (w *world) write(path string, content []byte) {
	w.must(os.WriteFile(path, content, 0o666))
	w.age(path)
}

func (w *world) age(path string) {
	w.clock = w.clock.Add(10 * time.Second)
	w.must(os.Chtimes(path, w.clock, w.clock))
}

func (w *world) unique(prefix string) string {
	w.serials[prefix]++
	return fmt.Sprint(prefix, w.serials[prefix])
}

func (w *world) oneIn(n int) bool {
	return w.random.IntN(n) == 0
}

// between includes both ends.
func (w *world) between(low, high int) int {
	return low + w.random.IntN(high-low+1)
}

func pick[T any](w *world, choices []T) T {
	return choices[w.random.IntN(len(choices))]
}

// pickIf returns nil if none fits.
func pickIf[T any](w *world, choices []*T, fits func(*T) bool) *T {
	var fitting []*T
	for _, choice := range choices {
		if fits(choice) {
			fitting = append(fitting, choice)
		}
	}
	if len(fitting) == 0 {
		return nil
	}
	return pick(w, fitting)
}
