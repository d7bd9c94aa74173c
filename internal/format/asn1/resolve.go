package asn1

import (
	"fmt"
	"slices"
	"strings"
)

// maxTypes stops a parameterised type that holds ever larger uses of itself.
const maxTypes = 200_000

// instance identifies a definition together with its arguments.
type instance struct {
	*assignment
	arguments string
}

// resolve works out the tags and the kind of a type. Its components wait in
// s.unfilled, which is how a type can hold itself. name is for a body that has none.
func (s *Schema) resolve(written *syntax, sc *scope, name string) (*Type, error) {
	t, err := s.resolveUnconstrained(written, sc, name)
	if err != nil || written.constraints == nil {
		return t, err
	}
	return s.constrained(*t, written.constraints, sc), nil
}

func (s *Schema) resolveUnconstrained(written *syntax, sc *scope, name string) (*Type, error) {
	s.depth++
	defer func() { s.depth-- }()
	s.resolved++
	if s.resolved > maxTypes {
		return nil, written.at.mistakef("the modules expand to more than the limit of %d types", maxTypes)
	}
	if s.depth > maxNesting {
		return nil, written.at.mistakef("%s is defined by itself, or through more than %d other types", name, maxNesting)
	}
	switch written.form {
	case taggedForm:
		return s.resolveTagged(written, sc, name)
	case referenceForm:
		return s.resolveReference(written, sc, name)
	case classFieldForm:
		return s.resolveClassField(written, sc, name)
	case selectionForm:
		return s.resolveSelection(written, sc, name)
	}
	body := &Body{Kind: written.kind, Name: name, Extensible: written.extensible || sc.module.extensibilityImplied, at: written.at, scope: sc}
	if written.kind >= Sequence {
		body.unfilled = written
		s.unfilled = append(s.unfilled, body)
	}
	var err error
	body.Numbers, err = s.resolveNumbers(written.numbers, sc)
	return &Type{Tag: written.universal, Body: body}, err
}

func unresolved(at token, why error) *Type {
	return &Type{Names: []string{at.text}, Body: &Body{Name: at.text, Warning: at.mistakef("%v", why), at: at}}
}

func (s *Schema) resolveTagged(written *syntax, sc *scope, name string) (*Type, error) {
	number, known := s.integer(written.tag.number, sc)
	tag := written.tag.class | Tag(number)
	if !known || number < 0 || number > MaxTagNumber {
		return nil, written.at.mistakef("a tag's number is from 0 to %d, not %s", MaxTagNumber, written.tag.number[0])
	}
	if tag == 0 {
		return nil, written.at.mistakef("the tag %s is reserved", tag)
	}
	inner, err := s.resolve(written.inner, sc, name)
	if err != nil {
		return nil, err
	}
	how := written.tag.tagging
	return inner.tagged(tag, how == explicit || how == unstated && sc.module.tagging == explicit || sc.isParameter(written.inner)), nil
}

// isParameter reports whether written is a bare parameter, whose tag is always explicit (X.680, 31.2.7).
func (sc *scope) isParameter(written *syntax) bool {
	return written.form == referenceForm && written.module == "" && sc.arguments[written.at.text] != nil
}

// tagged returns t under one more tag. That of a choice or an open type is always explicit.
func (t Type) tagged(tag Tag, isExplicit bool) *Type {
	switch {
	case !isExplicit && len(t.Wrappers) > 0:
		t.Wrappers = slices.Concat([]Tag{tag}, t.Wrappers[1:])
	case !isExplicit && t.Kind != Choice && t.Kind != Open:
		t.Tag = tag
	default:
		t.Wrappers = slices.Concat([]Tag{tag}, t.Wrappers)
	}
	return &t
}

func (s *Schema) resolveReference(written *syntax, sc *scope, name string) (*Type, error) {
	if sc.isParameter(written) {
		given := sc.arguments[written.at.text]
		parsed, err := given.parse(written.at)
		if err != nil {
			return nil, err
		}
		return s.resolve(parsed, given.scope, name)
	}
	a, err := s.lookup(sc.module, written.module, written.at.text)
	switch {
	case err != nil:
		return unresolved(written.at, err), nil
	case a.typ == nil:
		return unresolved(written.at, fmt.Errorf("%s is not a type", a.name.text)), nil
	case len(written.arguments) != len(a.parameters):
		return unresolved(written.at, fmt.Errorf("%s has the parameters {%s}, but is given %d", a.name.text, strings.Join(a.parameters, ", "), len(written.arguments))), nil
	}
	inner, key := &scope{a.module, map[string]*argument{}}, instance{assignment: a}
	for i, parameter := range a.parameters {
		inner.arguments[parameter] = sc.bind(written.arguments[i])
		key.arguments += fmt.Sprintf("%p", inner.arguments[parameter])
	}
	return s.instantiate(key, inner)
}

func (s *Schema) instantiate(key instance, sc *scope) (*Type, error) {
	if known := s.instances[key]; known.Type != nil {
		return known.Type, nil
	}
	inner, err := s.resolve(key.typ, sc, key.name.text)
	if err != nil {
		return nil, err
	}
	named := *inner
	named.Names = slices.Concat([]string{key.name.text}, inner.Names)
	s.instances[key] = instantiated{&named, sc}
	return &named, nil
}

// instantiated keeps the arguments alive, since their addresses are in the key.
type instantiated struct {
	*Type
	arguments *scope
}

// resolveClassField needs no table of objects: what depends on one stays open.
func (s *Schema) resolveClassField(written *syntax, sc *scope, name string) (*Type, error) {
	class, err := s.findClass(written, sc)
	switch {
	case class != nil && class.class[written.field] != nil:
		return s.resolve(class.class[written.field], &scope{module: class.module}, name)
	case (token{text: strings.TrimPrefix(written.field, "&")}).isLower() && err != nil:
		return unresolved(written.at, err), nil
	}
	return &Type{Body: &Body{Kind: Open, Name: name, at: written.at}}, nil
}

// typeIdentifier is the class of X.681, annex A, that every module may use.
var typeIdentifier = &assignment{
	module: new(module),
	class:  map[string]*syntax{"&id": {builtIn: builtIns["OBJECT IDENTIFIER"]}},
}

func (s *Schema) findClass(written *syntax, sc *scope) (*assignment, error) {
	for range maxNesting {
		name := written.at.text
		if name == "TYPE-IDENTIFIER" || name == "ABSTRACT-SYNTAX" {
			return typeIdentifier, nil
		}
		if given := sc.arguments[name]; given != nil && len(given.tokens) == 1 {
			written, sc = &syntax{at: given.tokens[0]}, given.scope
			continue
		}
		a, err := s.lookup(sc.module, written.module, name)
		if err != nil || a.class != nil {
			return a, err
		}
		if a.typ == nil {
			break
		}
		written, sc = a.typ, &scope{module: a.module}
	}
	return nil, fmt.Errorf("%s is not a class", written.at.text)
}

func (s *Schema) resolveSelection(written *syntax, sc *scope, name string) (*Type, error) {
	choice, err := s.resolveFilled(written.inner, sc, name)
	if err != nil {
		return nil, err
	}
	if choice.Kind == Unresolved {
		return &Type{Body: choice.Body}, nil
	}
	i := choice.Index(written.at.text)
	if i < 0 {
		return nil, written.at.mistakef("%s has no alternative %s", choice.Name, written.at)
	}
	return choice.Components[i].Type, nil
}
