package asn1

import "strings"

// form is the way in which a type is written.
type form uint8

const (
	builtInForm    form = iota
	taggedForm          // [0] Inner
	referenceForm       // Module.Name{arguments}
	classFieldForm      // CLASS.&field
	selectionForm       // alternative < Inner
)

// syntax is a type as it is written.
type syntax struct {
	form form
	// at is where it starts; in a reference or a selection, the name.
	at token

	builtIn
	components []componentSyntax
	extensible bool
	numbers    []numberSyntax

	tag   tagSyntax
	inner *syntax // what is tagged, selected from or listed

	module    string
	arguments [][]token
	field     string

	constraints [][]token
}

type tagSyntax struct {
	class   Tag
	number  []token
	tagging tagging
}

type componentSyntax struct {
	name         token // empty in COMPONENTS OF
	typ          *syntax
	optional     bool
	defaultValue []token
	addition     bool
}

type numberSyntax struct {
	name     string
	number   []token // nil if an enumeration leaves it out
	addition bool
}

// builtIn is the kind and the universal tag of a built-in type.
type builtIn struct {
	kind      Kind
	universal Tag
}

var builtIns = map[string]builtIn{
	"ANY": {Open, 0}, "CHOICE": {Choice, 0}, "BOOLEAN": {Boolean, 1}, "INTEGER": {Integer, 2},
	"BIT STRING": {BitString, 3}, "OCTET STRING": {OctetString, 4}, "NULL": {Null, 5},
	"OBJECT IDENTIFIER": {ObjectIdentifier, 6}, "REAL": {Real, 9}, "ENUMERATED": {Enumerated, 10},
	"RELATIVE-OID": {RelativeOID, 13}, "SEQUENCE": {Sequence, 16}, "SET": {Set, 17},
	"UTCTime": {UTCTime, 23}, "GeneralizedTime": {GeneralizedTime, 24},
	"UniversalString": {UniversalString, 28}, "BMPString": {BMPString, 30},

	"ObjectDescriptor": {CharacterString, 7}, "UTF8String": {CharacterString, 12},
	"NumericString": {CharacterString, 18}, "PrintableString": {CharacterString, 19},
	"TeletexString": {CharacterString, 20}, "T61String": {CharacterString, 20},
	"VideotexString": {CharacterString, 21}, "IA5String": {CharacterString, 22},
	"GraphicString": {CharacterString, 25}, "VisibleString": {CharacterString, 26},
	"ISO646String": {CharacterString, 26}, "GeneralString": {CharacterString, 27},
	"TIME": {CharacterString, 14}, "DATE": {CharacterString, 31}, "TIME-OF-DAY": {CharacterString, 32},
	"DATE-TIME": {CharacterString, 33}, "DURATION": {CharacterString, 34},
}

// containers are the built-in types that are taken as sequences of unknown components.
var containers = map[string]Tag{"EXTERNAL": 8, "INSTANCE OF": 8, "EMBEDDED PDV": 11, "CHARACTER STRING": 29}

var tagClasses = map[string]Tag{"UNIVERSAL": Universal, "APPLICATION": Application, "PRIVATE": Private}

func (p *parser) typ() *syntax {
	s := &syntax{at: p.peek(0)}
	p.depth++
	if p.depth > maxNesting {
		p.failf(s.at, "types nest deeper than the limit of %d", maxNesting)
	}
	switch {
	case p.accept("["):
		s.form, s.tag = taggedForm, p.tagAfterBracket()
		s.inner = p.typ()
	case s.at.isLower() && p.accept(s.at.text, "<"):
		s.form, s.inner = selectionForm, p.typ()
	case !s.at.isUpper() && p.peek(1).text != ".":
		p.expected("a type")
	case !p.builtInType(s):
		p.reference(s)
	}
	for p.is("(") {
		start := p.tokens
		p.skip()
		s.constraints = append(s.constraints, p.since(start))
	}
	p.depth--
	return s
}

func (p *parser) tagAfterBracket() tagSyntax {
	tag := tagSyntax{class: Context}
	if class, stated := tagClasses[p.peek(0).text]; stated {
		tag.class = class
		p.next()
	}
	tag.number = p.value()
	p.expect("]")
	if p.accept("EXPLICIT") {
		tag.tagging = explicit
	} else if p.accept("IMPLICIT") {
		tag.tagging = implicit
	}
	return tag
}

// builtInType reads a built-in type into s, if one comes next.
func (p *parser) builtInType(s *syntax) bool {
	for _, name := range []string{s.at.text, s.at.text + " " + p.peek(1).text} {
		if tag, found := containers[name]; found {
			s.builtIn, s.extensible = builtIn{Sequence, tag}, true
			p.accept(strings.Fields(name)...)
			if name == "INSTANCE OF" {
				p.typ()
			}
			return true
		}
		if b, found := builtIns[name]; found {
			s.builtIn = b
			p.accept(strings.Fields(name)...)
			p.afterKeyword(s)
			return true
		}
	}
	return false
}

func (p *parser) afterKeyword(s *syntax) {
	switch kind := s.kind; {
	case kind == Open && p.accept("DEFINED", "BY"):
		p.next()
	case kind == Enumerated, (kind == Integer || kind == BitString) && p.is("{"):
		p.numbers(s)
	case kind == Choice, (kind == Sequence || kind == Set) && p.is("{"):
		p.components(s)
	case kind == Sequence:
		s.kind, s.inner = SequenceOf, p.item(s)
	case kind == Set:
		s.kind, s.inner = SetOf, p.item(s)
	}
}

// item reads what follows SEQUENCE or SET in the type of a list.
func (p *parser) item(list *syntax) *syntax {
	start := p.tokens
	p.accept("SIZE")
	if p.is("(") {
		p.skip()
		list.constraints = append(list.constraints, p.since(start))
	}
	if !p.accept("OF") {
		p.expected(`"{" or "OF"`)
	}
	if after := p.peek(1).text; p.peek(0).isLower() && after != "<" && after != "." {
		p.next()
	}
	return p.typ()
}

func (p *parser) reference(s *syntax) {
	s.form, s.at = referenceForm, p.next()
	if p.is(".") && p.peek(1).isWord() {
		p.next()
		s.module, s.at = s.at.text, p.next()
	}
	if p.is("{") {
		p.list(func() { s.arguments = append(s.arguments, p.skipItem()) })
	}
	for p.accept(".") {
		s.form, s.field = classFieldForm, s.field+p.next().text
	}
}

func (p *parser) numbers(s *syntax) {
	p.list(func() {
		if p.accept("...") {
			s.extensible = true
			p.skipItem()
			return
		}
		n := numberSyntax{name: p.word("a name").text, addition: s.extensible}
		if s.kind != Enumerated || p.is("(") {
			p.expect("(")
			n.number = p.value()
			p.expect(")")
		}
		s.numbers = append(s.numbers, n)
	})
}

func (p *parser) components(s *syntax) {
	addition := false // between the first extension marker and any second one
	p.list(func() {
		if p.accept("...") {
			s.extensible, addition = true, !addition
			p.skipItem()
			return
		}
		// A group's brackets mean nothing to a reader, to whom every addition is optional.
		if p.accept("[", "[") && p.peek(1).text == ":" {
			p.skipPast(":")
		}
		var c componentSyntax
		if p.accept("COMPONENTS", "OF") {
			c.typ = p.typ()
		} else {
			c = p.component(p.word("the name of a component"))
		}
		c.addition = addition
		s.components = append(s.components, c)
		p.accept("]", "]")
	})
}

func (p *parser) component(name token) componentSyntax {
	c := componentSyntax{name: name, typ: p.typ()}
	if p.accept("DEFAULT") {
		c.optional, c.defaultValue = true, p.value()
	} else {
		c.optional = p.accept("OPTIONAL")
	}
	return c
}
