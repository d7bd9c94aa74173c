package asn1_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/format/asn1"
)

// describe writes a type as its explicit tags, its own tag and what it holds.
func describe(t *asn1.Type, open ...*asn1.Body) string {
	var text string
	for _, tag := range t.Wrappers {
		text += tag.String() + ">"
	}
	if t.Tag != 0 {
		text += t.Tag.String()
	}
	text = strings.ReplaceAll(text, "UNIVERSAL ", "U")
	if slices.Contains(open, t.Body) {
		return text + "^" + t.Name
	}
	open = append(open, t.Body)
	var parts []string
	for _, n := range t.Numbers {
		parts = append(parts, fmt.Sprint(n.Name, "=", n.Number))
	}
	for _, c := range t.Components {
		part := c.Name + " " + describe(c.Type, open...)
		if c.Default != nil {
			part += fmt.Sprintf("=%#v", c.Default)
		} else if c.Optional {
			part += "?"
		}
		parts = append(parts, part)
	}
	switch {
	case t.Kind == asn1.Unresolved:
		return text + "(" + t.Warning.Message + ")"
	case t.Kind == asn1.Open:
		return text + "open"
	case t.Item != nil:
		return text + " of " + describe(t.Item, open...)
	case t.Extensible:
		parts = append(parts, "...")
	case parts == nil:
		return text
	}
	return text + "{" + strings.Join(parts, ", ") + "}"
}

func module(tagging, body string) string {
	return "M DEFINITIONS " + tagging + " ::= BEGIN " + body + "\nEND"
}

func resolve(text, name string) (*asn1.Type, error) {
	schema, err := asn1.Parse(asn1.Source{File: "m.asn", Text: text})
	if err != nil {
		return nil, err
	}
	return schema.Type(name)
}

var resolutions = []struct{ name, text, want string }{
	{"tags are explicit by default", module("", "T ::= [1] SEQUENCE { a [0] INTEGER, b [1] IMPLICIT BOOLEAN }"), "[1]>[U16]{a [0]>[U2], b [1]}"},
	{"an implicit tag replaces the outermost", module("IMPLICIT TAGS", "T ::= [APPLICATION 300] U  U ::= [PRIVATE 1] EXPLICIT INTEGER"), "[APPLICATION 300]>[U2]"},
	{"the tag of a choice or open type is explicit", module("IMPLICIT TAGS", "T ::= SET { a [0] C, b [1] ANY DEFINED BY a } C ::= CHOICE { x NULL }"), "[U17]{a [0]>{x [U5]}, b [1]>open}"},
	{"automatic tags number the root first", module("AUTOMATIC TAGS", "T ::= SEQUENCE { a INTEGER, ..., [[ 2: b INTEGER, c CHOICE { x NULL } ]], ..., d INTEGER }"), "[U16]{a [0], b [2]?, c [3]>{x [0]}?, d [1], ...}"},
	{"one tag turns automatic tags off", module("AUTOMATIC TAGS", "T ::= SEQUENCE { a INTEGER, b [7] INTEGER }"), "[U16]{a [U2], b [7]}"},
	{"components of takes the root", module("AUTOMATIC TAGS", "T ::= SEQUENCE { z NULL, COMPONENTS OF B } B ::= SEQUENCE { a INTEGER, ..., b INTEGER }"), "[U16]{z [0], a [1]}"},
	{"extensibility implied", module("IMPLICIT TAGS EXTENSIBILITY IMPLIED", "T ::= SEQUENCE {}"), "[U16]{...}"},
	{"enumerations take free numbers", module("", "T ::= ENUMERATED { a, b(0), c, d(5), ... ! 1, e, f(9), g }"), "[U10]{a=1, b=0, c=2, d=5, e=3, f=9, g=10, ...}"},
	{"numbers and tags may be values", module("IMPLICIT TAGS", "T ::= [n] INTEGER { low(-1), high(M.m) } (low..high, ...) n INTEGER ::= m  m INTEGER ::= 40"), "[40]{low=-1, high=40}"},
	{"constraints are passed over", module("", `T ::= SET SIZE (1..MAX) OF item SEQUENCE (SIZE (2)) OF IA5String (FROM ("a".."z" | ")")) (SIZE (1))`), "[U17] of [U16] of [U22]"},
	{"defaults", module("AUTOMATIC TAGS", `T ::= SEQUENCE { a BOOLEAN DEFAULT TRUE, b INTEGER DEFAULT n, c ENUMERATED { n, m } DEFAULT n, d IA5String DEFAULT "a""b",
		e OCTET STRING DEFAULT 'A1 F'H, f BIT STRING { x(0), y(2) } DEFAULT { y }, g BIT STRING DEFAULT '01'B, h SET OF NULL DEFAULT {}, i REAL DEFAULT 1.5 } n INTEGER ::= -3`),
		`[U16]{a [0]=true, b [1]=-3, c [2]{n=0, m=1}=0, d [3]="a\"b", e [4]="\xa1\xf0", f [5]{x=0, y=2}="001", g [6]="01", h [7] of [U5]=asn1.EmptyList{}, i [8]=asn1.OtherValue{}}`},
	{"comments and pasted spaces", "\uFEFF" + module("", "-----\r\nT -- one -- ::=\u00a0/* a /* b */ c */\xa0INTEGER--end"), "[U2]"},
	{"a comma after the last component", module("", "T ::= CHOICE { a NULL, }"), "{a [U5]}"},
	{"a type holds itself", module("IMPLICIT TAGS", "T ::= SEQUENCE { next [0] T OPTIONAL }"), "[U16]{next [0]^T?}"},
	{"a selection", module("IMPLICIT TAGS", "T ::= b < C  C ::= CHOICE { a NULL, b [4] INTEGER }"), "[4]"},
	{"a set of values is a type", module("", "T INTEGER ::= { 1 | 2 }"), "[U2]"},
	{"macros and other values are passed over", module("", `OP MACRO ::= BEGIN TYPE NOTATION ::= "x" END  op OP ARGUMENT a INTEGER ::= localValue : 1
		id OBJECT IDENTIFIER ::= { iso(1) 2 } T ::= EXTERNAL`), "[U8]{...}"},
	{"parameters", module("IMPLICIT TAGS", `T ::= Pair { [3] INTEGER, 7 } Pair { Item, INTEGER : n } ::= SEQUENCE { a [0] Item, b [n] List {Item} }
		List { X } ::= SEQUENCE { x X, more [1] List {X} OPTIONAL }`), "[U16]{a [0]>[3], b [7]{x [3], more [1]^List?}}"},
	{"classes", module("IMPLICIT TAGS", `EXT ::= CLASS { &id OBJECT IDENTIFIER UNIQUE, &Value OPTIONAL, &n INTEGER DEFAULT 1 } WITH SYNTAX { [TYPE &Value] ID &id }
		Known EXT ::= { one | { TYPE NULL ID { 1 2 } }, ... } one EXT ::= { ID { 1 3 } } ALIAS ::= TYPE-IDENTIFIER
		T ::= Field { EXT, {Known} } Field { CLS, CLS : Set } ::= SEQUENCE { id CLS.&id ({Set}), v [2] CLS.&Value ({Set}{@.id}), w [3] ALIAS.&id }`),
		"[U16]{id [U6], v [2]>open, w [3]}"},
	{"an import keeps its module's tagging", module("IMPLICIT TAGS", "EXPORTS ALL; IMPORTS A, P{} FROM N { 1 2 } WITH SUCCESSORS b FROM O o-id B FROM O; T ::= SEQUENCE { a A, b B, c N.B }") +
		" N { iso(1) 2 } DEFINITIONS ::= BEGIN A ::= [0] B  B ::= INTEGER END  O DEFINITIONS ::= BEGIN IMPORTS B FROM P; END  P DEFINITIONS ::= BEGIN B ::= NULL END",
		"[U16]{a [0]>[U2], b [U5], c [U2]}"},
	{"a module is missing", module("IMPLICIT TAGS", "IMPORTS IMSI FROM MAP; T ::= [3] IMSI"), "[3](IMSI is in the module MAP, which was not given)"},
	{"a name is misspelt", module("", "T ::= Numbr  Number ::= INTEGER"), "(M neither defines nor imports Numbr (the closest is Number))"},
	{"a name is defined twice", module("", "T ::= SET { a A, b B } A ::= NULL\nA ::= INTEGER B ::= NULL B ::= NULL"), "[U17]{a (M defines A on both line 1 and line 2), b [U5]}"},
	{"a name is imported twice", module("", "IMPORTS A FROM N A FROM O; T ::= A"), "(M imports A from both N and O)"},
	{"imports go round", module("", "IMPORTS A FROM M; T ::= A"), "(the imports of A go round in a circle)"},
	{"arguments are missing", module("", "T ::= P  P {X} ::= X"), "(P has the parameters {X}, but is given 0)"},
	{"a fault in another type does no harm", module("", "T ::= NULL  U ::= U"), "[U5]"},
}

func TestTypesAreResolved(t *testing.T) {
	for _, c := range resolutions {
		t.Run(c.name, func(t *testing.T) {
			typ, err := resolve(c.text, "T")
			if err != nil {
				t.Fatal(err)
			}
			if got := describe(typ); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestMistakesHaveTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"T ::= INTEGER": `m.asn:1:3: expected a module, which starts "Name DEFINITIONS ::= BEGIN", but found "::="`,
		module("", "\nT ::= SEQUENCE {\n a NULL\n b NULL }"):            `m.asn:4:2: expected "," or "}" but found "b"`,
		module("", "\nT ::= SEQUENCE { a }"):                            `m.asn:2:20: expected a type but found "}"`,
		module("", "\nT ::= INTEGER (1..2"):                             `m.asn:2:15: "(" is never closed`,
		module("", "\n /* T"):                                           `m.asn:2:2: the comment or quoted value that starts here never ends`,
		"M DEFINITIONS ::= BEGIN T ::= NULL":                            `m.asn:1:35: expected "END" but found the end`,
		module("", "\nT ::= [n] NULL"):                                  `m.asn:2:7: a tag's number is from 0 to 1073741823, not "n"`,
		module("", "\nT ::= SET { a NULL, a NULL }"):                    `m.asn:2:23: T has two components named "a"`,
		module("", "\nT ::= SET { COMPONENTS OF T }"):                   `m.asn:2:27: T is made of its own components`,
		module("", "\nT ::= T"):                                         `is defined by itself`,
		module("", "T ::= "+strings.Repeat("SET OF ", 1e5)):             `types nest deeper than the limit of 100`,
		module("", "T ::= P {NULL} P {X} ::= SET { a P {SET OF X} }"):   `more than the limit of 200000 types`,
		module("", "Top ::= NULL"):                                      `no module defines the type "T"; did you mean "Top"?`,
		module("", "T ::= NULL") + " " + module("", ""):                 `the module M is also in m.asn; give only one version of it`,
		module("", "T ::= NULL END N DEFINITIONS ::= BEGIN T ::= NULL"): `several modules define T; write M.T or N.T`,
	} {
		if _, err := resolve(text, "T"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}

func TestOverrideReplacesOrAddsAComponent(t *testing.T) {
	schema, err := asn1.Parse(asn1.Source{File: "m.asn", Text: module("IMPLICIT TAGS", "T ::= SET { a [0] NULL, list [1] SET OF SET { b NULL } } N ::= INTEGER")})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ path, notation, mistake string }{
		{"T.a", "[0] N OPTIONAL", "<nil>"},
		{"M.T.list.vendor", "[PRIVATE 9] SEQUENCE { x N DEFAULT 1 }", "<nil>"},
		{"T", "N", `"T" names no field; write Type.field`},
		{"T.lsit.b", "N", `T has no field "lsit"; did you mean "list"?`},
		{"T.a.b", "N", "T.a has no fields"},
		{"T.a", "[0] N optional", `expected OPTIONAL, DEFAULT or nothing more but found "optional"`},
		{"T.a", "[0] Nowhere", "M neither defines nor imports Nowhere"},
	} {
		if err := schema.Override(c.path, c.notation); fmt.Sprint(err) != c.mistake {
			t.Errorf("%s: got %v, want %s", c.path, err, c.mistake)
		}
	}
	typ, err := schema.Type("T")
	if want := "[U17]{a [0]?, list [1] of [U17]{b [U5], vendor [PRIVATE 9]{x [U2]=1}}}"; err != nil || describe(typ) != want {
		t.Errorf("got %s, %v, want %s", describe(typ), err, want)
	}
}

func TestAFolderGivesItsModules(t *testing.T) {
	dir := t.TempDir()
	if _, err := asn1.Load(dir); err == nil || !strings.Contains(err.Error(), "ends in .asn or .asn1") {
		t.Errorf("an empty folder gives %v", err)
	}
	for name, text := range map[string]string{"m.asn": module("", "T ::= N.U"), "n.ASN1": "N DEFINITIONS ::= BEGIN U ::= NULL END", "README": "?"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	schema, err := asn1.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	if typ, err := schema.Type("T"); err != nil || typ.Kind != asn1.Null || !slices.Equal(typ.Names, []string{"T", "U"}) {
		t.Errorf("got %+v, %v", typ, err)
	}
}

func FuzzModule(f *testing.F) {
	for _, c := range resolutions {
		f.Add(c.text)
	}
	placed := regexp.MustCompile(`^(m\.asn:[1-9]\d*:[1-9]\d*: |no module defines|several modules define)`)
	f.Fuzz(func(t *testing.T, text string) {
		typ, err := resolve(text, "T")
		if err != nil && !placed.MatchString(err.Error()) {
			t.Fatalf("the mistake has no place: %v", err)
		}
		if err == nil && typ.Tag == 0 && typ.Kind > asn1.Open && typ.Kind != asn1.Choice {
			t.Fatalf("%+v has no tag", typ)
		}
	})
}
