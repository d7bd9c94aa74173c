package pattern_test

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/pattern"
)

func TestMain(m *testing.M) { formattest.Main(m) }

func checkAgainstRegexp(t formattest.T, expression string, texts ...string) {
	p, err := pattern.Compile(expression)
	reference, referenceErr := regexp.Compile(`^(?s:` + expression + `)$`)
	if err != nil || referenceErr != nil {
		return
	}
	for _, text := range texts {
		if got := p.Matches(text); got != reference.MatchString(text) || p.Alike([]string{text}, got) != 1 || p.Alike([]string{text}, !got) != 0 {
			t.Fatalf("%q on %q: got %t", expression, text, got)
		}
	}
}

func TestAPatternAgreesWithPackageRegexp(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "b*", ".", ".*", `\d+`, "|", "(a|b)?", "[^a]", "é?", "(?i:k)", "^", `\b`, "(a*)*", ".{2}", "-", "-?"})
	letters := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "-", "1", "é", "K", "\n", "\xff"}), 0, 4)
	text := rapid.Map(letters, func(drawn []string) string { return strings.Join(drawn, "") })
	rapid.Check(t, func(t *rapid.T) {
		expression := strings.Join(rapid.SliceOfN(piece, 0, 4).Draw(t, "expression"), "")
		checkAgainstRegexp(t, expression, rapid.SliceOfN(text, 100, 100).Draw(t, "texts")...)
	})
}

func TestAPatternWithTooManyStatesStillMatches(t *testing.T) {
	p := formattest.Must(pattern.Compile(`.*a.{10}`))
	if !p.Matches("bbaababbabaab") || p.Matches("aabbababbabaa") {
		t.Error("the eleventh character from the end is misjudged")
	}
}

func TestAQuoteMayStayOpen(t *testing.T) {
	p := formattest.Must(pattern.Compile(`^.\Q(é`))
	if !p.Matches("\n(é") || p.Matches("a(é)") {
		t.Error("the quote does not end with the pattern")
	}
}

func FuzzMatches(f *testing.F) {
	f.Add(`(.*-)?\d{9,}\.\d+`, "pbx-1780300800.1")
	f.Fuzz(func(t *testing.T, expression, text string) { checkAgainstRegexp(t, expression, text) })
}
