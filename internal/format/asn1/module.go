package asn1

import (
	"slices"
	"strings"
)

// tagging is how a tag applies.
type tagging uint8

const (
	unstated tagging = iota
	explicit
	implicit
	automatic
)

// module is one DEFINITIONS … END, as it is written.
type module struct {
	name                 token
	tagging              tagging
	extensibilityImplied bool
	// imports has, for each name, the modules that it is imported from.
	imports     map[string][]string
	assignments map[string]*assignment
}

// assignment defines a type, a class or a value.
type assignment struct {
	name       token
	module     *module
	parameters []string
	written    []token

	typ *syntax
	// class has the type of each field, or nil where that is open.
	class map[string]*syntax
	value []token

	// rival is another definition of the name in the same module.
	rival *assignment
}

func parseModules(file, text string) ([]*module, error) {
	tokens, err := scan(file, text)
	if err != nil {
		return nil, err
	}
	p := &parser{tokens: tokens}
	modules := []*module{p.module()}
	for !p.atEnd() {
		modules = append(modules, p.module())
	}
	return modules, p.err
}

func (p *parser) module() *module {
	m := &module{name: p.word("the name of a module"), tagging: explicit, imports: map[string][]string{}, assignments: map[string]*assignment{}}
	for p.is("{") || strings.HasPrefix(p.peek(0).text, `"`) {
		p.skip()
	}
	if !p.accept("DEFINITIONS") {
		p.expected(`a module, which starts "Name DEFINITIONS ::= BEGIN",`)
	}
	switch {
	case p.accept("EXPLICIT", "TAGS"):
	case p.accept("IMPLICIT", "TAGS"):
		m.tagging = implicit
	case p.accept("AUTOMATIC", "TAGS"):
		m.tagging = automatic
	}
	m.extensibilityImplied = p.accept("EXTENSIBILITY", "IMPLIED")
	p.expect("::=")
	p.expect("BEGIN")
	if p.accept("EXPORTS") {
		p.skipPast(";")
	}
	if p.accept("IMPORTS") {
		p.imports(m)
	}
	for !p.is("END") && !p.atEnd() {
		m.add(p.assignment())
	}
	p.expect("END")
	return m
}

func (p *parser) skipPast(text string) {
	for !p.is(text) && !p.atEnd() {
		p.skip()
	}
	p.expect(text)
}

func (m *module) add(a *assignment) {
	a.module = m
	first := m.assignments[a.name.text]
	if first == nil {
		m.assignments[a.name.text] = a
	} else if !slices.EqualFunc(first.written, a.written, func(a, b token) bool { return a.text == b.text }) {
		first.rival = a
	}
}

func (p *parser) imports(m *module) {
	var names []string
	for !p.is(";") && !p.atEnd() {
		if !p.accept("FROM") {
			names = append(names, p.word(`a name to import, or ";"`).text)
			p.accept("{", "}")
			p.accept(",")
			continue
		}
		from := p.word("the name of a module").text
		for _, name := range names {
			m.imports[name] = append(m.imports[name], from)
		}
		names = nil
		// A value's name here identifies the module, unless it starts the next list.
		if after := p.peek(1).text; p.is("{") || p.peek(0).isLower() && after != "," && after != "FROM" && after != "{" {
			p.skip()
		}
		if p.accept("WITH") { // SUCCESSORS or DESCENDANTS
			p.next()
		}
	}
	p.expect(";")
}

func (p *parser) assignment() *assignment {
	start := p.tokens
	a := &assignment{name: p.word(`a definition or "END"`)}
	if p.is("{") {
		p.list(func() {
			if parameter := p.skipItem(); len(parameter) > 0 { // its name follows any governor
				a.parameters = append(a.parameters, parameter[len(parameter)-1].text)
			}
		})
	}
	switch {
	case a.name.isLower():
		p.skipPast("::=")
		a.value = p.value()
	case p.accept("MACRO"):
		p.skipPast("END")
	case p.accept("::=", "CLASS"):
		a.class = p.class()
	case p.accept("::="):
		a.typ = p.typ()
	default: // a set of values is a type, and a set of objects is never used as one
		a.typ = p.typ()
		p.expect("::=")
		if !p.is("{") {
			p.failf(a.name, `expected "::=" after %s`, a.name)
		}
		p.skip()
	}
	a.written = p.since(start)
	return a
}

func (p *parser) class() map[string]*syntax {
	fields := map[string]*syntax{}
	p.list(func() {
		name := p.next().text
		fields[name] = nil
		if next := p.peek(0); next.text == "[" || next.isUpper() && next.text != "OPTIONAL" && next.text != "DEFAULT" {
			fields[name] = p.typ()
		}
		p.skipItem()
	})
	if p.accept("WITH", "SYNTAX") {
		p.skip()
	}
	return fields
}
