package config

import (
	"strings"
	"testing"
)

func TestRewriteKeepsWhatItDoesNotChange(t *testing.T) {
	const before = `# head
agents:
  # first
  - disk: { dir: "${in}", match: "*.csv" } # tail
  - name: keep
    filter: a == "b"

  - dedupe:
      # why
      key: [a, b]
      window: 30d
  - write: {
      dir: out
    }
  - { name: last, encode: csv }
other: 1
`
	for _, c := range []struct{ path, value, was, now string }{
		{"agents.0.disk.match", "'*.txt'", `"*.csv" } # tail`, `"*.txt" } # tail`},
		{"agents.0.disk.match", "", `, match: "*.csv"`, ""},
		{"agents.0.routes", "[keep]", "# tail\n", "# tail\n    routes: [keep]\n"},
		{"agents.1.filter", `"it's == \"c\""`, `a == "b"`, `'it''s == "c"'`},
		{"agents.1.name", "", "- name: keep\n    filter", "- filter"},
		{"agents.2.dedupe.key", "[c]", "[a, b]", "[c]"},
		{"agents.2.dedupe.time", "start", "30d\n", "30d\n      time: start\n"},
		{"agents.2.dedupe.window", "", "      window: 30d\n", ""},
		{"agents.4.encode", "jsonl", "encode: csv", "encode: jsonl"},
		{"agents.3.write.gzip", "true", "{\n      dir: out\n    }", "{ dir: out, gzip: true }"},
	} {
		var value *Value
		if c.value != "" {
			value = new(Document).Parse([]byte(c.value))
		}
		got, err := Rewrite(before, new(Document).Parse([]byte(before)), strings.Split(c.path, "."), value)
		if want := strings.Replace(before, c.was, c.now, 1); err != nil || got != want {
			t.Errorf("%s = %s: %v\n%s", c.path, c.value, err, got)
		}
	}
}

func TestSpliceKeepsAllOtherLines(t *testing.T) {
	const before = "agents:\n  - disk: in # first\n\n  # why\n  - dedupe:\n      key: [a]\n  - { name: b, write: out }\n\n# more\nother: 1\n"
	for _, c := range []struct {
		position       int
		item, was, now string
	}{
		{0, "{filter: x}", "agents:\n", "agents:\n  - { filter: x }\n"},
		{1, "{filter: x}", "# first\n", "# first\n  - { filter: x }\n"},
		{3, "{filter: x}", "out }\n", "out }\n  - { filter: x }\n"},
		{1, "", "  - dedupe:\n      key: [a]\n", ""},
		{2, "", "  - { name: b, write: out }\n", ""},
	} {
		var item *Value
		if c.item != "" {
			item = new(Document).Parse([]byte(c.item))
		}
		got, err := Splice(before, new(Document).Parse([]byte(before)), "agents", c.position, item)
		if want := strings.Replace(before, c.was, c.now, 1); err != nil || got != want {
			t.Errorf("%q at %d: %v\n%s", c.item, c.position, err, got)
		}
	}
}

func TestRewriteRefusesToChangeWhatAnAliasRepeats(t *testing.T) {
	const before = "a: &shared\n  n: 1\nb: *shared\n"
	if got, err := Rewrite(before, new(Document).Parse([]byte(before)), []string{"a", "n"}, &Value{Kind: Scalar, Text: "2"}); err == nil {
		t.Errorf("got\n%s", got)
	}
}
