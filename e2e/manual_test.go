package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

var (
	// A block is a terminal, or a file whose path follows the language.
	block = regexp.MustCompile("(?ms)^```(?:console\n\\$ |\\w+ (\\S+)\n)(.*?)^```")
	// The transaction ID, the time of a commit, how long a run took, and the user who corrects.
	varying = regexp.MustCompile(`\b\d{15}(  \S+Z)?\b| after [\d.ms]+,| for [^:\n]+:`)
)

func TestTheREADMERunsOutsideACheckout(t *testing.T) {
	t.Parallel()
	follow(t, "../README.md", t.TempDir())
}

func TestTheTutorialRatesAFileOfOnesOwn(t *testing.T) {
	t.Parallel()
	follow(t, "../docs/start/tutorial.md", t.TempDir())
}

func TestTheManualPricesByTiersAndBands(t *testing.T) {
	t.Parallel()
	follow(t, "../docs/build/prices.md", t.TempDir())
}

func TestTheManualCountsUseAgainstABundle(t *testing.T) {
	t.Parallel()
	follow(t, "../docs/build/allowances.md", t.TempDir())
}

func TestTheManualFindsACall(t *testing.T) {
	t.Parallel()
	follow(t, "../docs/operate/find.md", t.TempDir())
}

func TestTheManualMatchesTwoSources(t *testing.T) {
	t.Parallel()
	follow(t, "../docs/build/match.md", t.TempDir())
}

func TestTheManualRatesFromAFolderOfNotices(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "notices"), 0o777); err != nil {
		t.Fatal(err)
	}
	follow(t, "../docs/build/decks.md", dir)
}

// follow writes the files of a page and types its commands, which must print what the page shows.
func follow(t *testing.T, page, dir string) {
	t.Helper()
	blocks := block.FindAllStringSubmatch(mustRead(t, page), -1)
	if len(blocks) == 0 {
		t.Fatalf("%s has no commands", page)
	}
	for _, found := range blocks {
		file, text := found[1], found[2]
		if file != "" {
			writeSettled(t, filepath.Join(dir, file), text)
			continue
		}
		for step := range strings.SplitSeq(text, "\n$ ") {
			command, shown, _ := strings.Cut(step, "\n")
			if printed := typeIn(t, dir, command); !isShown(printed, shown) {
				t.Fatalf("$ %s\n%s\nbut %s shows:\n%s", command, printed, page, shown)
			}
		}
	}
}

func writeSettled(t *testing.T, path, content string) {
	t.Helper()
	err := os.WriteFile(path, []byte(content), 0o666)
	if err == nil {
		err = scenario.Age(path)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func typeIn(t *testing.T, dir, command string) string {
	t.Helper()
	shell := exec.Command("sh", "-c", command)
	shell.Dir = dir
	printed, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("$ %s\n%s\n%v", command, printed, err)
	}
	return string(printed)
}

// isShown reports whether shown is all that was printed, with a line of dots for any lines.
func isShown(printed, shown string) bool {
	steady := func(text string) string { return varying.ReplaceAllString(strings.TrimRight(text, "\n"), "#") + "\n" }
	pattern := strings.ReplaceAll(regexp.QuoteMeta(steady(shown)), regexp.QuoteMeta("...\n"), `(.*\n)*`)
	return regexp.MustCompile("^" + pattern + "$").MatchString(steady(printed))
}
