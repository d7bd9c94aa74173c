package xmlpush_test

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/ianaindex"

	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/xmlpush"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

func path(text string) xmlpush.Path { return formattest.Must(xmlpush.ParsePath(text)) }

func formatName(name xmlpush.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return "{" + name.Space + "}" + name.Local
}

// describe writes a subtree as name(@attr="value" "text" children).
func describe(e *xmlpush.Element) string {
	var parts []string
	for _, attr := range e.Attrs {
		parts = append(parts, fmt.Sprintf("@%s=%q", formatName(attr.Name), attr.Value))
	}
	if e.Text != "" {
		parts = append(parts, fmt.Sprintf("%q", e.Text))
	}
	for child := range e.Children() {
		parts = append(parts, describe(child))
	}
	return formatName(e.Name) + "(" + strings.Join(parts, " ") + ")"
}

// log is a target that notes what it is told.
type log struct {
	events []string
	pushed func(*xmlpush.Element)
}

func (l *log) Push(e *xmlpush.Element) error {
	l.events = append(l.events, fmt.Sprintf("%d: %s", e.Line(), describe(e)))
	if l.pushed != nil {
		l.pushed(e)
	}
	return nil
}

func (l *log) Done() error {
	l.events = append(l.events, "done")
	return nil
}

// run reports whether the reader stopped only for want of more bytes.
func (l *log) run(r *xmlpush.Reader) (unfinished bool) {
	for {
		err := r.Run()
		if _, flawed := errors.AsType[*xmlpush.Flawed](err); flawed {
			l.events = append(l.events, "flawed: "+err.Error())
			continue
		}
		unfinished = errors.Is(err, agent.ErrUnfinished)
		if err != nil && !unfinished {
			l.events = append(l.events, "failed: "+err.Error())
		}
		return unfinished
	}
}

// read reads a document that grows to each size in turn, with a new reader each time.
func read(t testing.TB, document, wanted string, sizes ...int) []string {
	var target log
	var at agent.Position
	for i, size := range append(sizes, len(document)) {
		in, state, err := stream.Resume(strings.NewReader(document[at.Offset:size]), at, i < len(sizes))
		r := xmlpush.NewReader(in, &target)
		r.Want(path(wanted))
		if err == nil && state != nil {
			err = r.Restore(state)
		}
		if err != nil {
			t.Fatal(err)
		}
		if !target.run(r) {
			break
		}
		at = in.Position(r.State())
	}
	return target.events
}

func checkCut(t testing.TB, document, wanted string, cut int) {
	t.Helper()
	whole, pieces := read(t, document, wanted), read(t, document, wanted, cut)
	// What a failure quotes depends on how much there was to see.
	same := func(a, b string) bool {
		return a == b || strings.HasPrefix(a, "failed") && strings.HasPrefix(b, "failed")
	}
	if !slices.EqualFunc(whole, pieces, same) {
		t.Fatalf("%q gives %q, but when cut at %d, %q", document, whole, cut, pieces)
	}
}

func expect(t *testing.T, document, wanted string, want ...string) {
	t.Helper()
	if got := read(t, document, wanted); !slices.EqualFunc(got, want, formattest.Matches) {
		t.Fatalf("%.200q gives:\n%.2000s\nwant:\n%s", document, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	for cut := range min(len(document), 500) {
		checkCut(t, document, wanted, cut)
	}
}

var documents = []struct {
	name, document, wanted string
	want                   []string
}{
	{"subtrees at any depth", "<a>\n<r n='1'>\n <x>1</x>\n <x/>\n</r><b>text<r/></b></a>", "r", []string{`2: r(@n="1" x("1") x())`, "5: r()", "done"}},
	{"a parent narrows the choice", "<a><r>1</r><b><r>2</r></b></a>", "b/r", []string{`1: r("2")`, "done"}},
	{"one within another is pushed once", "<r><r/></r>", "r", []string{"1: r(r())", "done"}},
	{"references and CDATA", `<r v="&lt;&#65;&#x20AC;&quot;">a&amp;<![CDATA[<b>&amp;]]]]><!-- c --><?d e?>f</r>`, "r", []string{`1: r(@v="<A€\"" "a&<b>&amp;]]f")`, "done"}},
	{"line ends and spaces", "<r v='a\r\n\tb&#10;'> x\r\ny\r&#13;</r>", "r", []string{`1: r(@v="a  b\n" " x\ny\n\r")`, "done"}},
	{"mixed content", "<r>a <b/> <b/> c</r>", "r", []string{`1: r("a  c" b() b())`, "done"}},
	{"namespaces", `<a xmlns="u" xmlns:p="v"><r p:n="1" n="2" xml:lang="en"><p:x xmlns:p="w"/><p:x/><y xmlns=""/></r></a>`, "r",
		[]string{`1: {u}r(@{v}n="1" @n="2" @{http://www.w3.org/XML/1998/namespace}lang="en" {w}x() {v}x() y())`, "done"}},
	{"wanted in one namespace", `<a xmlns:p="http://v/1"><r/><p:r/></a>`, "a/{http://v/1}r", []string{"1: {http://v/1}r()", "done"}},
	{"wanted by its prefix", `<a xmlns:p="v"><r/><p:r/></a>`, "p:r", []string{"1: {v}r()", "done"}},
	{"documents that follow each other", "\uFEFF<?xml version='1.0'?><r/>\n\uFEFF<?xml version='1.0'?>\n<r/>\n", "r", []string{"1: r()", "3: r()", "done"}},
	{"bytes that are not UTF-8", "<r>\xA5\xA5</r>", "r", []string{`1: r("\xa5\xa5")`, "done"}},
	{"a record in a comment is none", "<a><!-- <r/> --><![CDATA[<r/>]]></a>", "r", []string{"done"}},
	{"nothing", "", "r", []string{"done"}},

	{"no entity is loaded", `<!DOCTYPE a [<!-- ' --><!ENTITY e SYSTEM "secret>.txt">]><a><r>&e;</r><r/></a>`, "r",
		[]string{"flawed: line 1: a/r: the entity &e; is not one of XML's own, and no others are loaded", "1: r()", "done"}},
	{"an entity could stand for records", "<a>&more;</a>", "r", []string{"failed: line 1: a: the entity &more; is not…"}},
	{"flaws cost one subtree", "<a><r>A & B</r><r>1 < 2</r><r><x>\n</y></r><r n=1/><r n='1></r><r n='' n=''/><r><p:x/></r><r>&#0;</r><r/></a>", "r", []string{
		`flawed: line 1: a/r: expected a reference such as &amp; but found "& B"`,
		`flawed: line 1: a/r: a "<" starts no tag; in text it is written &lt;`,
		`flawed: line 2: a/r/x: expected </x> but found "</y>"`,
		`flawed: line 2: a/r: expected a space and name="value" but found "n=1/"`,
		`flawed: line 2: a/r: expected a space and name="value" but found "n='1"`,
		"flawed: line 2: a/r: the attribute n comes twice",
		`flawed: line 2: a/r/p:x: no xmlns:p declares the prefix "p"`,
		"flawed: line 2: a/r: expected a reference…", "2: r()", "done",
	}},
	{"a subtree that never ends", "<a>\n<r><r/></a>", "r", []string{"failed: line 2: <r> is still open at </a>"}},
	{"a cut within a subtree", "<a><r/>\n<r>1", "r", []string{"1: r()", `failed: line 2: the file ends before "<r>1" is complete`}},
	{"a cut between subtrees", "<a><r/>", "r", []string{"1: r()", "failed: line 1: the file ends before </a>"}},
	{"a cut after the declaration", "<?xml version='1.0'?>", "r", []string{"failed: line 1: the file ends before its first element"}},
	{"tags that do not match", "<a>\n</b>", "r", []string{`failed: line 2: expected </a>, for line 1, but found "</b>"`}},
	{"not XML", "id,name\n", "r", []string{`failed: line 1: expected XML, which starts with <, but found "id,name\n"`}},
	{"an unknown encoding", `<?xml version="1.0" encoding="runes"?><r/>`, "r", []string{`failed: line 1: cannot read the encoding "RUNES"…`}},
	{"an encoding with shifts", `<?xml version="1.0" encoding="ISO-2022-JP"?><r/>`, "r", []string{"failed: line 1: cannot read the encoding…"}},
	{"a declaration that is false", `<?xml version="1.0" encoding="utf-16"?><r/>`, "r", []string{"failed: line 1: the declaration says UTF-16, but is not itself in that…"}},
	{"half a character", "\xFF\xFE<\x00r\x00/\x00>\x00\n", "r", []string{"1: r()", "failed: the file ends within a character"}},
}

func TestDocuments(t *testing.T) {
	for _, c := range documents {
		t.Run(c.name, func(t *testing.T) { expect(t, c.document, c.wanted, c.want...) })
	}
}

func TestDeclaredEncodings(t *testing.T) {
	for name, text := range map[string]string{
		"ISO-8859-1": "é", "windows-1252": "€", "KOI8-R": "Ж", "Shift_JIS": "表示", "GB18030": "上📞", "UTF-16": "上📞", "UTF-16LE": "上📞",
	} {
		t.Run(name, func(t *testing.T) {
			document := fmt.Sprintf("<?xml version='1.0' encoding='%s'?><a n='%s'><r>%[2]s</r>\n<r n='%[2]s'/></a>", name, text)
			encoded := formattest.Must(formattest.Must(ianaindex.IANA.Encoding(name)).NewEncoder().String(document))
			expect(t, encoded, "r", `1: r("`+text+`")`, `2: r(@n="`+text+`")`, "done")
		})
	}
}

func TestNamesAreGainedAndLostOnTheWay(t *testing.T) {
	var target log
	in := stream.New(strings.NewReader(`<file id="7"><b/><a/><a/><b>1</b></file>`))
	r := xmlpush.NewReader(in, &target)
	r.Want(path("a"))
	target.pushed = func(e *xmlpush.Element) {
		target.events = append(target.events, fmt.Sprintf("%s in %s, read to %d", r.Raw(), describe(e.Parent), in.Offset()))
		r.Drop(path("a"))
		r.Want(path("b"))
	}
	target.run(r)
	target.run(r)
	want := []string{"1: a()", `<a/> in file(@id="7"), read to 21`, `1: b("1")`, `<b>1</b> in file(@id="7"), read to 33`, "done"}
	if !slices.Equal(target.events, want) {
		t.Errorf("got %q", target.events)
	}
}

func TestLimits(t *testing.T) {
	var attrs strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&attrs, " a%d=''", i)
	}
	for document, want := range map[string]string{
		strings.Repeat("<a>", 300):             "elements nest deeper than the limit of 256",
		strings.Repeat("<r>", 300):             "elements nest deeper than the limit of 256",
		"<r>" + strings.Repeat("x", 9<<20):     "goes on for more than the limit of 8 MiB",
		"<r>" + strings.Repeat("<x/>", 3e5):    "<r> holds more than the limit of 200000 elements and attributes",
		"<r" + attrs.String() + "/>":           "<r> has more than the limit of 1024 attributes or namespaces",
		"<a><!--" + strings.Repeat("x", 9<<20): "goes on for more than the limit of 8 MiB",
	} {
		if got := read(t, document, "r"); len(got) != 1 || !formattest.Matches(got[0], "failed: …"+want) {
			t.Errorf("%.20q gives %.200q, want %s", document, got, want)
		}
	}
}

type counter struct{ count int }

func (c *counter) Push(*xmlpush.Element) error { c.count++; return nil }
func (*counter) Done() error                   { return nil }

func TestMemoryIsThatOfOneSubtree(t *testing.T) {
	const blocks, perBlock = 300, 1000
	block := strings.Repeat(`<w id="1"><r at="now"><v>`+strings.Repeat("9", 60)+`</v></r></w>`, perBlock)
	parts := []io.Reader{strings.NewReader("<a>")}
	for range blocks {
		parts = append(parts, strings.NewReader(block))
	}
	var target counter
	r := xmlpush.NewReader(stream.New(io.MultiReader(append(parts, strings.NewReader("</a>"))...)), &target)
	r.Want(path("r"))
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	err := r.Run()
	runtime.GC()
	runtime.ReadMemStats(&after)
	if grown := int64(after.HeapAlloc) - int64(before.HeapAlloc); err != nil || target.count != blocks*perBlock || grown > 1<<20 {
		t.Errorf("%d subtrees, %v, and %d bytes more are held", target.count, err, grown)
	}
	runtime.KeepAlive(r)
}

// standardText returns the text of a document that is one r, less its spaces, as encoding/xml reads it.
func standardText(document string) (text string, valid bool) {
	var r struct {
		XMLName xml.Name `xml:"r"`
		Text    string   `xml:",chardata"`
	}
	// That package does not read a document type as XML does.
	valid = !strings.Contains(document, "<!D") && xml.Unmarshal([]byte(document), &r) == nil
	return strings.Join(strings.Fields(r.Text), ""), valid
}

func FuzzDocument(f *testing.F) {
	for i, c := range documents {
		f.Add(c.document, uint16(i))
	}
	f.Add("<?xml version='1.0' encoding='Shift_JIS'?><r>\x95\x5C</r>", uint16(46))
	f.Fuzz(func(t *testing.T, document string, cut uint16) {
		checkCut(t, document, "r", int(cut)%(len(document)+1))

		want, valid := standardText(document)
		target := log{pushed: func(e *xmlpush.Element) {
			if got := strings.Join(strings.Fields(e.Text), ""); valid && got != want {
				t.Fatalf("%q has the text %q, but encoding/xml reads %q", document, got, want)
			}
		}}
		r := xmlpush.NewReader(stream.New(strings.NewReader(document)), &target)
		r.Want(path("r"))
		_ = r.Step() // a fault is a fair answer
	})
}
