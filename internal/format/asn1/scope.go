package asn1

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/config/suggest"
)

// scope is where names are looked up: a module and, within a parameterised type,
// the arguments of one use of it.
type scope struct {
	module    *module
	arguments map[string]*argument
}

// argument is an actual parameter. Only its use shows whether it is a type or a value.
type argument struct {
	tokens []token
	scope  *scope
}

// parse returns the argument as a type.
func (a *argument) parse(end token) (*syntax, error) {
	end.text = ""
	p := &parser{tokens: append(slices.Clip(a.tokens), end)}
	s := p.typ()
	return s, p.err
}

// bind returns the argument that is written as tokens. One that only hands a parameter
// on is that parameter's, so that a type which holds itself is met again.
func (sc *scope) bind(tokens []token) *argument {
	if len(tokens) == 1 && sc.arguments[tokens[0].text] != nil {
		return sc.arguments[tokens[0].text]
	}
	return &argument{tokens, sc}
}

// lookup returns what a name means in module m, or in the module named by qualifier.
// The error says why it means nothing.
func (s *Schema) lookup(m *module, qualifier, name string) (*assignment, error) {
	for range maxNesting {
		if qualifier != "" {
			m = s.modules[qualifier]
			if m == nil {
				return nil, fmt.Errorf("%s is in the module %s, which was not given", name, qualifier)
			}
		}
		a := m.assignments[name]
		from := slices.Compact(slices.Clone(m.imports[name]))
		switch {
		case a != nil && a.rival != nil:
			return nil, fmt.Errorf("%s defines %s on both line %d and line %d", m.name.text, name, a.name.line, a.rival.name.line)
		case a != nil:
			return a, nil
		case len(from) > 1:
			return nil, fmt.Errorf("%s imports %s from both %s and %s", m.name.text, name, from[0], from[1])
		case len(from) == 0:
			return nil, fmt.Errorf("%s neither defines nor imports %s%s", m.name.text, name, s.hint(m, name))
		}
		qualifier = from[0]
	}
	return nil, fmt.Errorf("the imports of %s go round in a circle", name)
}

// hint says what may have been meant by a name that m lacks.
func (s *Schema) hint(m *module, name string) string {
	for _, other := range slices.Sorted(maps.Keys(s.modules)) {
		if s.modules[other].assignments[name] != nil {
			return " (" + other + " has one)"
		}
	}
	if closest, near := suggest.Closest(name, slices.Sorted(maps.Keys(m.assignments))); near {
		return " (the closest is " + closest + ")"
	}
	return ""
}
