package workflow

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/weir/weir/internal/suggest"
)

// Limits far above any real workflow. The parser's time grows faster than its input.
const (
	maxFileSize = 256 << 10
	maxNesting  = 64
)

type valueKind string

const (
	empty   valueKind = "nothing"
	scalar  valueKind = "a single value"
	list    valueKind = "a list"
	mapping valueKind = "keys and values"
)

// value is a piece of YAML with its place. A scalar is its text as written, so that
// 0044 stays 0044 and no stays no.
type value struct {
	kind         valueKind
	text         string
	keys, items  []*value
	line, column int // of the text, inside any quotes
}

// parse returns the workflow's file as a tree, or nil.
func (l *loader) parse() *value {
	start := &value{}
	content, err := os.ReadFile(filepath.Join(l.source, FileName))
	if pathError, isPath := errors.AsType[*fs.PathError](err); isPath {
		l.errorf(start, "%v; name a folder that holds a %s, such as examples/rate-calls", pathError.Err, FileName)
		return nil
	}
	if len(content) > maxFileSize {
		l.errorf(start, "the file is larger than the limit of %d KiB", maxFileSize>>10)
		return nil
	}
	tokens := lexer.Tokenize(strings.ReplaceAll(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n", "\n"))
	if deep := tooDeep(tokens); deep != nil {
		l.errorf(at(deep), "lists and keys nest deeper than the limit of %d", maxNesting)
		return nil
	}
	// A tag can take the lines after it for its value, and all else would be misreported.
	if tag := slices.IndexFunc(tokens, func(t *token.Token) bool { return t.Type == token.TagType }); tag >= 0 {
		l.errorf(at(tokens[tag]), "YAML reads a value that starts with ! as a tag; put quotes around it")
		return nil
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, isSyntax := errors.AsType[yaml.Error](err); isSyntax {
		l.errorf(at(syntax.GetToken()), "%s%s", syntax.GetMessage(), quotingHint(syntax.GetToken()))
		return nil
	} else if err != nil {
		l.errorf(start, "%v", err)
		return nil
	}
	documents := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool { return d.Body == nil })
	if len(documents) != 1 {
		l.errorf(start, "expected one YAML document but found %d", len(documents))
		return nil
	}
	return l.convert(documents[0].Body, map[string]*value{})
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
		if depth+dashes > maxNesting {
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

func at(t *token.Token) *value {
	if t == nil || t.Position == nil {
		return &value{kind: empty}
	}
	v := &value{kind: scalar, text: t.Value, line: t.Position.Line, column: t.Position.Column}
	if t.Type == token.DoubleQuoteType || t.Type == token.SingleQuoteType {
		v.column++
	}
	return v
}

func (l *loader) convert(node ast.Node, anchors map[string]*value) *value {
	if node == nil {
		return &value{kind: empty}
	}
	v := at(node.GetToken())
	switch node := node.(type) {
	case *ast.NullNode:
		v.kind, v.text = empty, ""
	case *ast.LiteralNode:
		v.text = node.Value.Value
	case *ast.SequenceNode:
		v.kind = list
		for _, item := range node.Values {
			v.items = append(v.items, l.convert(item, anchors))
		}
	case *ast.MappingNode:
		v.kind = mapping
		for _, pair := range node.Values {
			v.keys, v.items = append(v.keys, l.convert(pair.Key, anchors)), append(v.items, l.convert(pair.Value, anchors))
		}
		if len(v.keys) > 0 {
			v.line, v.column = v.keys[0].line, v.keys[0].column
		}
	case *ast.AnchorNode:
		v = l.convert(node.Value, anchors)
		anchors[node.Name.GetToken().Value] = v
	case *ast.AliasNode:
		if known := anchors[node.Value.GetToken().Value]; known != nil {
			return known
		}
		l.errorf(v, "YAML reads a value that starts with * as an alias; put quotes around it")
	}
	return v
}

// expect reports a value that is not of the kind wanted.
func (l *loader) expect(v *value, want valueKind) bool {
	if v.kind != want {
		l.errorf(v, "expected %s but found %s", want, v.kind)
	}
	return v.kind == want
}

// pairs returns the keys and values of a mapping that may be left out or empty.
func (l *loader) pairs(v *value) (keys, items []*value) {
	if v == nil || v.kind == empty || !l.expect(v, mapping) {
		return nil, nil
	}
	return v.keys, v.items
}

// sections returns the values of a mapping's known keys. A misspelt key is reported,
// and then taken as it was meant, so that its value is checked too.
func (l *loader) sections(v *value, what string, known ...string) map[string]*value {
	found := map[string]*value{}
	keys, items := l.pairs(v)
	for i, key := range keys {
		name := key.text
		if !slices.Contains(known, name) {
			l.errorf(key, "unknown %s %q%s", what, name, suggest.Hint(name, known))
			if name, _ = suggest.Closest(name, known); found[name] != nil {
				continue
			}
		}
		found[name] = items[i]
	}
	return found
}
