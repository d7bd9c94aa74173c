package asn1

import "slices"

// fillAll resolves all that the types met so far hold.
func (s *Schema) fillAll() error {
	for len(s.unfilled) > 0 {
		body := s.unfilled[0]
		s.unfilled = s.unfilled[1:]
		if err := s.fill(body); err != nil {
			return err
		}
	}
	return nil
}

// resolveFilled resolves a type whose components are needed at once.
func (s *Schema) resolveFilled(written *syntax, sc *scope, name string) (*Type, error) {
	t, err := s.resolve(written, sc, name)
	if err != nil {
		return nil, err
	}
	if t.filling {
		return nil, written.at.mistakef("%s is made of its own components", t.Name)
	}
	return t, s.fill(t.Body)
}

func (s *Schema) fill(body *Body) (err error) {
	written := body.unfilled
	if written == nil {
		return nil
	}
	body.unfilled, body.filling = nil, true
	s.depth++
	defer func() { body.filling, s.depth = false, s.depth-1 }()
	if written.inner != nil {
		body.Item, err = s.resolve(written.inner, body.scope, innerName(body, "item"))
		return err
	}
	// Automatic tags apply only where the author has tagged no component (X.680, 25.3).
	automatic := body.scope.module.tagging == automatic &&
		!slices.ContainsFunc(written.components, func(c componentSyntax) bool { return c.name.text != "" && c.typ.form == taggedForm })
	var parameters []bool // which components are bare parameters
	for _, c := range written.components {
		components, err := s.expand(body, c)
		if err != nil {
			return err
		}
		for _, component := range components {
			if body.Index(component.Name) >= 0 {
				return c.typ.at.mistakef("%s has two components named %q", body.Name, component.Name)
			}
			component.Optional, component.addition = component.Optional || c.addition, c.addition
			body.Components = append(body.Components, component)
			parameters = append(parameters, c.name.text != "" && body.scope.isParameter(c.typ))
		}
	}
	if automatic {
		tagAutomatically(body.Components, parameters)
	}
	return nil
}

// innerName names a type that is written within another. Names stop growing, since nesting may not.
func innerName(outer *Body, component string) string {
	const longest = 200
	name := outer.Name + "_" + component
	return name[:min(len(name), longest)]
}

// tagAutomatically numbers the root first, so that additions never change its tags.
func tagAutomatically(components []Component, parameters []bool) {
	tag := Context
	for _, additions := range []bool{false, true} {
		for i, c := range components {
			if c.addition == additions {
				components[i].Type = c.Type.tagged(tag, parameters[i])
				tag++
			}
		}
	}
}

// expand returns the one component that is written, or those that COMPONENTS OF brings.
func (s *Schema) expand(body *Body, written componentSyntax) ([]Component, error) {
	if written.name.text != "" {
		c, err := s.resolveComponent(body, written)
		return []Component{c}, err
	}
	source, err := s.resolveFilled(written.typ, body.scope, body.Name)
	switch {
	case err != nil:
		return nil, err
	case source.Kind == Unresolved:
		body.Warning = source.Warning
	case source.Kind != body.Kind:
		return nil, written.typ.at.mistakef("%s cannot take the components of %s, which is another kind of type", body.Name, source.Name)
	}
	return slices.DeleteFunc(slices.Clone(source.Components), func(c Component) bool { return c.addition }), nil
}

func (s *Schema) resolveComponent(body *Body, written componentSyntax) (Component, error) {
	t, err := s.resolve(written.typ, body.scope, innerName(body, written.name.text))
	c := Component{Name: written.name.text, Type: t, Optional: written.optional}
	if err == nil && written.defaultValue != nil {
		c.Default = s.value(t, written.defaultValue, body.scope)
	}
	return c, err
}
