package simulation

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/deploy/local/testbuild"

	// Linking weir in makes any change to it void go test's cached results.
	_ "github.com/weir/weir/pkg/weir"
)

var (
	seedCount = flag.Int("seeds", 0, "run this many seeds, from -seed on")
	firstSeed = flag.Int("seed", 0, "run this seed")
	program   = flag.String("weir", "", "the absolute path of the program to drive, in place of a fresh build")
	without   = flag.String("without", "", "the actions to leave out, with commas between them")
)

const actionsPerSeed = 30

// defaultSeeds holds the first few, and those that have found a fault.
var defaultSeeds = []int{1, 2, 3, 4, 5, 6, 12, 66, 74, 104, 123, 150, 151, 314, 351, 369, 441, 774, 814, 920, 970}

// An action is something that an operator, a sender or a consumer does. One that does not
// apply to the world as it is does nothing.
type action struct {
	name   string
	weight int
	do     func(*world)
}

var actions = []action{
	{"send", 4, (*world).send},
	{"append", 8, (*world).appendCalls},
	{"pause", 5, (*world).pause},
	{"go-on", 5, (*world).goOn},
	{"rotate", 2, (*world).rotate},
	{"rotate-twice", 1, (*world).rotateTwice},
	{"rotate-gzip", 2, (*world).rotateAndCompress},
	{"copytruncate", 2, (*world).copyAndTruncate},
	{"copy", 3, (*world).copyWhole},
	{"copy-part", 2, (*world).copyPart},
	{"resend", 2, (*world).resend},
	{"resend-half", 3, (*world).resendHalf},
	{"export", 2, (*world).exportAgain},
	{"sweep", 3, (*world).sweep},
	{"swap", 2, (*world).swap},
	{"reprice", 2, (*world).reprice},
	{"drop-prefix", 1, (*world).dropPrefix},
	{"cut-deck", 1, (*world).cutDeck},
	{"restore-deck", 3, (*world).restoreDeck},
	{"cd", 2, (*world).changeDirectory},
	{"rename", 2, (*world).changeName},
	{"test-copy", 1, (*world).tryCopy},
	{"run", 12, (*world).runAndCheck},
	{"run-swept", 2, (*world).runWhileSwept},
	{"run-swapped", 2, (*world).runWhileSwapped},
	{"kill", 3, (*world).runAndKill},
	{"crash", 6, (*world).runAndCrash},
	{"fix", 1, (*world).fix},
}

func TestEachCallIsBilledOnceOrVisiblyOpen(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can weir tell that a file is open for writing")
	}
	weir := *program
	if weir == "" {
		weir = build(t)
	}
	for _, seed := range seeds() {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			simulate(newWorld(t, weir, seed), seed)
		})
	}
}

func simulate(w *world, seed int) {
	var lots []action
	for _, a := range actions {
		if !slices.Contains(strings.Split(*without, ","), a.name) {
			lots = append(lots, slices.Repeat([]action{a}, a.weight)...)
		}
	}
	w.appendCalls()
	for step := range actionsPerSeed {
		// Each step draws afresh, so a kill that strikes a little later changes no later choice of action.
		w.random = generator(seed, 1+step)
		pick(w, lots).do(w)
	}
	w.fix()
}

func seeds() []int {
	if *seedCount == 0 && *firstSeed == 0 {
		return defaultSeeds
	}
	all := make([]int, max(*seedCount, 1))
	for i := range all {
		all[i] = max(*firstSeed, 1) + i
	}
	return all
}

func build(t *testing.T) string {
	weir, err := testbuild.WeirWithoutRaceDetector()
	if err != nil {
		t.Fatal(err)
	}
	return weir
}
