package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/weir/weir/internal/config/suggest"
)

// Limits far above any real file. The parser's time grows faster than its input.
const (
	maxFileSize = 256 << 10
	// MaxNesting is how deep lists, keys and types may nest.
	MaxNesting = 64
)

// Kind is the sort of YAML that a [Value] is.
type Kind string

// The kinds, as messages name them.
const (
	Empty   Kind = "nothing"
	Scalar  Kind = "a single value"
	List    Kind = "a list"
	Mapping Kind = "keys and values"
)

// Value is a piece of YAML with its place. A scalar is its text as written, so that
// 0044 stays 0044 and no stays no.
type Value struct {
	Kind         Kind
	Text         string
	Keys, Items  []*Value
	Line, Column int // of the text, inside any quotes
}

// Parse returns the document's content as a tree, or nil.
func (d *Document) Parse(content []byte) *Value {
	start := &Value{}
	if len(content) > maxFileSize {
		d.Errorf(start, "the file is larger than the limit of %d KiB", maxFileSize>>10)
		return nil
	}
	tokens := lexer.Tokenize(strings.ReplaceAll(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n", "\n"))
	if deep := tooDeep(tokens); deep != nil {
		d.Errorf(at(deep), "lists and keys nest deeper than the limit of %d", MaxNesting)
		return nil
	}
	// A tag can take the lines after it for its value, and all else would be misreported.
	if tag := slices.IndexFunc(tokens, func(t *token.Token) bool { return t.Type == token.TagType }); tag >= 0 {
		d.Errorf(at(tokens[tag]), "YAML reads a value that starts with ! as a tag; put quotes around it")
		return nil
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, isSyntax := errors.AsType[yaml.Error](err); isSyntax {
		d.Errorf(at(syntax.GetToken()), "%s%s", syntax.GetMessage(), quotingHint(syntax.GetToken()))
		return nil
	} else if err != nil {
		d.Errorf(start, "%v", err)
		return nil
	}
	documents := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool { return d.Body == nil })
	if len(documents) != 1 {
		d.Errorf(start, "expected one YAML document but found %d", len(documents))
		return nil
	}
	return d.convert(documents[0].Body, map[string]*Value{})
}

func tooDeep(tokens token.Tokens) *token.Token {
	depth, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.SequenceEntryType:
			dashes++
		default:
			dashes = 0
		}
		if depth+dashes > MaxNesting {
			return t
		}
	}
	return nil
}

// quotingHint explains the commonest syntax error: a brace of ${var} or {txn} read as YAML.
func quotingHint(t *token.Token) string {
	for near := 0; t != nil && near < 4; t, near = t.Prev, near+1 {
		if t.Type == token.MappingStartType || strings.Contains(t.Value, "$") {
			return `; put quotes around a value that has braces, as in "${name}"`
		}
	}
	return ""
}

func at(t *token.Token) *Value {
	if t == nil || t.Position == nil {
		return &Value{Kind: Empty}
	}
	v := &Value{Kind: Scalar, Text: t.Value, Line: t.Position.Line, Column: t.Position.Column}
	if t.Type == token.DoubleQuoteType || t.Type == token.SingleQuoteType {
		v.Column++
	}
	return v
}

func (d *Document) convert(node ast.Node, anchors map[string]*Value) *Value {
	if node == nil {
		return &Value{Kind: Empty}
	}
	v := at(node.GetToken())
	switch node := node.(type) {
	case *ast.NullNode:
		v.Kind, v.Text = Empty, ""
	case *ast.LiteralNode:
		v.Text = node.Value.Value
	case *ast.SequenceNode:
		v.Kind = List
		for _, item := range node.Values {
			v.Items = append(v.Items, d.convert(item, anchors))
		}
	case *ast.MappingNode:
		v.Kind = Mapping
		for _, pair := range node.Values {
			v.Keys = append(v.Keys, d.convert(pair.Key, anchors))
			v.Items = append(v.Items, d.convert(pair.Value, anchors))
		}
		if len(v.Keys) > 0 {
			v.Line, v.Column = v.Keys[0].Line, v.Keys[0].Column
		}
	case *ast.AnchorNode:
		v = d.convert(node.Value, anchors)
		anchors[node.Name.GetToken().Value] = v
	case *ast.AliasNode:
		if known := anchors[node.Value.GetToken().Value]; known != nil {
			return known
		}
		d.Errorf(v, "YAML reads a value that starts with * as an alias; put quotes around it")
	}
	return v
}

// Expect reports a value that is not of the kind wanted.
func (d *Document) Expect(v *Value, want Kind) bool {
	if v.Kind != want {
		d.Errorf(v, "expected %s but found %s", want, v.Kind)
	}
	return v.Kind == want
}

// Pairs returns the keys and values of a mapping that may be left out or empty.
func (d *Document) Pairs(v *Value) (keys, items []*Value) {
	if v == nil || v.Kind == Empty || !d.Expect(v, Mapping) {
		return nil, nil
	}
	return v.Keys, v.Items
}

// Sections returns the values of a mapping's known keys. A misspelt key is reported,
// and then taken as it was meant, so that its value is checked too.
func (d *Document) Sections(v *Value, what string, known ...string) map[string]*Value {
	found := map[string]*Value{}
	keys, items := d.Pairs(v)
	for i, key := range keys {
		name := key.Text
		if !slices.Contains(known, name) {
			d.Errorf(key, "unknown %s %q%s", what, name, suggest.Hint(name, known))
			if name, _ = suggest.Closest(name, known); found[name] != nil {
				continue
			}
		}
		found[name] = items[i]
	}
	return found
}
