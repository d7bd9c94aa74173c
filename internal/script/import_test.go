package script

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/pkg/udr"
)

// writeFiles returns a new folder that holds them.
func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		must(0, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func TestAScriptImportsSharedFiles(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"common/vat.weir":    "\ufeffconst vat = 1.2\r\nvar calls = 40\r\nfunc consumed() {}\r\n",
		"common/prices.weir": "import \"vat.weir\"\nfunc gross(n int) decimal {\n\treturn vat * 10 / decimal(n)\n}",
		"common/loop.weir":   `import "../flow/back.weir"`,
		"flow/back.weir":     "\nimport \"../common/loop.weir\"",
		"flow/typo.weir":     "func f() int {\n\treturn lenn(\"\")\n}",
		"flow/broken.weir":   "\nfunc f() {",
		"flow/empty.weir":    "",
		"flow/dir.weir/a":    "",
	})
	const consume = "\nfunc consume(call Asterisk) {}"
	for text, want := range map[string]string{
		"import (\n\"../common/prices.weir\"\n\"empty.weir\"\n\"../common/./vat.weir\"\n)\nfunc consume(call Asterisk) { calls++; debug(gross(2), calls) }": "6 41",
		"import \"../common/prices.weir\"\nfunc consume(call Asterisk) { x := gross(0) }":                                                                   "SCRIPT_FAULT ../common/prices.weir:3: division by zero",
		"import \"../common/prices.weir\"\nfunc consume(call Asterisk) { x := vat / gross(1<<62) / decimal(call.billsec-61) }":                              "SCRIPT_FAULT rate.weir:2: division by zero",
		`import "typo.weir"` + consume:                              `/flow/typo.weir:2:9: unknown name "lenn"; did you mean "len"?`,
		`import "broken.weir"` + consume:                            "/flow/broken.weir:2:11: expected '}', found the end",
		`import "back.weir"` + consume:                              "/common/loop.weir:1:8: the imports form a cycle, back.weir → loop.weir → back.weir; remove one of them",
		`import "rate.weir"` + consume:                              "/flow/rate.weir:1:8: the imports form a cycle, rate.weir → rate.weir; remove one of them",
		`import "gone.weir"` + consume + "\nvar x = inGone()":       "/flow/rate.weir:1:8: there is no file gone.weir; its path starts from this file's folder",
		`import "dir.weir"` + consume:                               "/flow/rate.weir:1:8: cannot import dir.weir: it is not a regular file",
		`import e "empty.weir"` + consume:                           "/flow/rate.weir:1:8: an import takes no name, since the file's names become the script's own",
		`import "/prices.weir"` + consume:                           "/flow/rate.weir:1:8: a deploy cannot take along a file with an absolute path; write the path from this file's folder",
		consume + "\nimport \"empty.weir\"":                         "/flow/rate.weir:3:1: an import belongs at the top of the file",
		`import "../common/vat.weir"` + consume + "\nconst vat = 1": "/flow/rate.weir:3:7: vat is already declared at ../common/vat.weir:1; rename one of them",
		`import "../common/vat.weir"`:                               "/flow/rate.weir:1:1: the script needs func consume(r Asterisk)",
	} {
		config := &fakeConfig{input: callType}
		m, err := Compile(filepath.Join(dir, "flow/rate.weir"), text, config).Bind(config)
		if err != nil {
			expect(t, []string{strings.ReplaceAll(err.Error(), dir, "")}, want)
			continue
		}
		expect(t, rig{m, &fakeBatch{config: config}}.run(newCall("020", 61)), want)
	}
}

func TestAnAgentCallsAnImportedFunction(t *testing.T) {
	dir := writeFiles(t, map[string]string{"shared.weir": "func double(n int) int { return 2 * n }"})
	config := &fakeConfig{input: callType}
	m := must(CompileFunctions(filepath.Join(dir, "own.weir"), `import "shared.weir"`, config, "double").Bind(config))
	expect(t, []string{m.Evaluate(&fakeBatch{config: config}, "double", udr.IntValue(21)).String()}, "42")
}
