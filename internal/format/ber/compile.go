package ber

import (
	"errors"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format/asn1"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Limits on a type.
const (
	maxDepth   = 100
	maxMembers = 1024
	maxFields  = 1 << 20 // with those of the records that it holds
)

// compiler makes nodes and descriptors from the types of a module.
type compiler struct {
	conversions *conversions
	compiled    map[*asn1.Body]*node // structures and choices, before they are tagged
	open        []*asn1.Body         // the bodies round the present one
	typeNames   map[string]bool
	warnings    config.Report
	mistakes    []error
}

// warn says each thing once, however many fields it concerns.
func (c *compiler) warn(cause *agent.Mistake, effect string) {
	message := cause.Message + effect
	if !slices.ContainsFunc(c.warnings, func(f config.Finding) bool { return f.Message == message }) {
		c.warnings = append(c.warnings, config.Finding{File: cause.File, Line: cause.Line, Column: cause.Column, Message: message, Warning: true})
	}
}

// tooLarge reports the first type that is beyond a limit, and returns a stand-in for it.
func (c *compiler) tooLarge(t *asn1.Type, what string, limit int) *node {
	if len(c.mistakes) == 0 {
		c.mistakes = append(c.mistakes, t.Mistakef("%s has more than the limit of %d %s", t.Name, limit, what))
	}
	return whole(t)
}

// node compiles t. asked is the conversion of the field that holds it, or nil.
func (c *compiler) node(t *asn1.Type, asked *conversion) *node {
	asked = c.conversions.choose(asked, t.Names)
	if slices.Contains(c.open, t.Body) {
		c.warn(t.Mistakef("%s holds itself", t.Name), ", so the inner one stays raw bytes")
		return whole(t)
	}
	if len(c.open) == maxDepth {
		return c.tooLarge(t, "types round it", maxDepth)
	}
	c.open = append(c.open, t.Body)
	n := c.bare(t, asked)
	c.open = c.open[:len(c.open)-1]
	n.tag = t.Tag
	n.limits = limitsOf(t)
	if t.Tag != 0 {
		n.starts, n.wild = []asn1.Tag{t.Tag}, false
	}
	for _, tag := range slices.Backward(t.Wrappers) {
		n = &node{shape: wrapperShape, name: n.name, typ: n.typ, tag: tag, starts: []asn1.Tag{tag}, extent: n.extent, inner: n}
	}
	switch {
	case n.extent.depth > maxDepth:
		return c.tooLarge(t, "levels", maxDepth)
	case n.extent.fields > maxFields:
		return c.tooLarge(t, "fields in all", maxFields)
	}
	return n
}

// bare returns a new node for the body of t.
func (c *compiler) bare(t *asn1.Type, asked *conversion) *node {
	if t.Item != nil {
		item := c.node(t.Item, asked)
		return &node{
			shape: listShape, name: t.Name, typ: udr.ListType(item.typ), unordered: t.Kind == asn1.SetOf,
			extent: extent{item.extent.fields, item.extent.depth + 1}, inner: item,
		}
	}
	scalar, isScalar := codecOf(t.Body)
	if asked != nil {
		scalar, isScalar = asked.codecFor(t)
	}
	switch {
	case isScalar:
		return &node{name: t.Name, typ: scalar.typ, scalar: scalar}
	case t.Kind == asn1.Unresolved:
		c.warn(t.Warning, "; it stays raw bytes")
		if t.Tag != 0 {
			return &node{name: t.Name, typ: udr.BytesType, scalar: unresolvedCodec}
		}
	case t.Kind >= asn1.Sequence && len(t.Components) > maxMembers:
		return c.tooLarge(t, "fields", maxMembers)
	case t.Kind >= asn1.Sequence:
		if c.compiled[t.Body] == nil {
			c.compiled[t.Body] = c.record(t.Body)
		}
		return new(*c.compiled[t.Body])
	}
	return &node{shape: wholeShape, name: t.Name, typ: udr.BytesType, wild: true}
}

// whole returns a node that keeps an element of type t as it is.
func whole(t *asn1.Type) *node {
	n := &node{shape: wholeShape, name: t.Name, typ: udr.BytesType}
	n.addStarts(t, map[*asn1.Body]bool{})
	return n
}

func (n *node) addStarts(t *asn1.Type, seen map[*asn1.Body]bool) {
	switch {
	case len(t.Wrappers) > 0:
		n.starts = append(n.starts, t.Wrappers[0])
	case t.Tag != 0:
		n.starts = append(n.starts, t.Tag)
	case t.Kind != asn1.Choice:
		n.wild = true
	case !seen[t.Body]:
		seen[t.Body] = true
		for _, alternative := range t.Components {
			n.addStarts(alternative.Type, seen)
		}
	}
}

func (c *compiler) record(body *asn1.Body) *node {
	if body.Warning != nil {
		c.warn(body.Warning, "; its components stay raw bytes in "+unknownField)
	}
	l := &layout{extensible: body.Extensible, positional: body.Kind == asn1.Sequence}
	n := &node{shape: structureShape, name: c.typeName(body.Name), unordered: body.Kind == asn1.Set, layout: l}
	if body.Kind == asn1.Choice {
		n.shape = choiceShape
	}
	members := make([]member, len(body.Components))
	for i, component := range body.Components {
		members[i] = c.member(body, component)
	}
	c.setClashesAside(body, members)
	var fields []udr.Field
	for _, m := range members {
		l.add(m)
		fields = append(fields, udr.Field{Name: m.name, Type: m.node.typ, Optional: m.isOptionalField()})
		n.extent = extent{n.extent.fields + m.node.extent.fields + 1, max(n.extent.depth, m.node.extent.depth+1)}
		if n.shape == choiceShape {
			n.wild = n.wild || m.node.wild
			n.starts = append(n.starts, m.node.starts...)
		}
	}
	slices.Sort(n.starts)
	n.starts = slices.Compact(n.starts)
	var err error
	if n.typ, err = udr.RecordType(n.name, append(fields, udr.Field{Name: unknownField, Type: unknownType, Optional: true})...); err != nil {
		c.mistakes = append(c.mistakes, body.Mistakef("%v", err))
		return whole(&asn1.Type{Body: body})
	}
	return n
}

// typeName numbers the types that share a name, as those of two modules can.
func (c *compiler) typeName(wanted string) string {
	name := wanted
	for i := 2; c.typeNames[name]; i++ {
		name = wanted + "_" + strconv.Itoa(i)
	}
	c.typeNames[name] = true
	return name
}

func (c *compiler) member(body *asn1.Body, component asn1.Component) member {
	m := member{name: component.Name, node: c.node(component.Type, c.conversions.byField[field{body, component.Name}])}
	m.tags = m.node.starts
	// In a SET nothing says which element an untagged, unresolved member is.
	m.required = !component.Optional && body.Kind != asn1.Choice && (!m.node.wild || body.Kind == asn1.Sequence)
	if component.Default != nil {
		var err error
		if m.initial, err = defaultOf(m.node.unwrapped(), component.Default); err != nil {
			c.warn(body.Mistakef("the default of %s.%s is not applied", body.Name, m.name), ", so the field may be absent")
		}
	}
	return m
}

// setClashesAside finds members that a reader could mistake for each other, as some
// published modules have. An element with such a tag is given to neither.
func (c *compiler) setClashesAside(body *asn1.Body, members []member) {
	rivals := map[asn1.Tag]*member{}
	for i := range members {
		m := &members[i]
		parts := m.required && body.Kind == asn1.Sequence
		for _, tag := range m.node.starts {
			if rival := rivals[tag]; rival != nil && rival != m {
				c.warn(body.Mistakef("%s.%s and %s both have the tag %s", body.Name, rival.name, m.name, tag), "; it stays raw bytes in "+unknownField+" until one is overridden")
				rival.giveUp(tag)
				m.giveUp(tag)
			}
			rivals[tag] = m
		}
		if parts {
			clear(rivals)
		}
	}
}

// defaultOf reads a default as if it had come in a file, so that conversions apply.
func defaultOf(n *node, value any) (udr.Value, error) {
	var contents []byte
	switch value := value.(type) {
	case asn1.EmptyList:
		if n.shape == listShape {
			return udr.ListValue(nil), nil
		}
	case bool:
		contents = appendBoolean(nil, value)
	case int64:
		contents = appendInteger(nil, value)
	case string:
		contents = append([]byte{}, value...)
	case asn1.Bits:
		contents = appendBits(nil, value)
	}
	if contents == nil || n.shape != scalarShape {
		return udr.Value{}, errors.ErrUnsupported
	}
	v, err := n.scalar.decode(string(contents), new(workspace))
	if err != nil {
		return udr.Value{}, err
	}
	return v, nil
}
