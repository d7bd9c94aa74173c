package script

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/udr"
)

var foundKeyword = regexp.MustCompile(`^expected (?:selector|operand).*, found '([a-z]+)'$`)

// explainSyntax rewords a message of go/parser.
func explainSyntax(message string) string {
	if match := foundKeyword.FindStringSubmatch(message); match != nil && token.IsKeyword(match[1]) {
		return fmt.Sprintf("%q is a keyword; a field of that name is written %s", match[1], identifier(match[1]))
	}
	message = strings.NewReplacer("expected 'EOF'", "expected an operator", "'EOF'", "the end", "composite literal", "{…}").Replace(message)
	switch {
	case strings.HasSuffix(message, "found 'package'"):
		return "a script has no package clause: remove this line"
	case strings.HasPrefix(message, "imports must appear"):
		return "an import belongs at the top of the file"
	case strings.HasPrefix(message, "expected declaration"):
		return "expected func, var or const: statements belong in a function such as consume"
	case strings.HasSuffix(message, "found '='"):
		return message + "; compare with =="
	case strings.HasSuffix(strings.ToLower(message), "found and"), strings.HasSuffix(strings.ToLower(message), "found or"):
		return message + "; join conditions with && and ||"
	case message == "illegal rune literal":
		return "a string goes in double quotes"
	}
	return message
}

// isHarmless tells the errors that are no reason to stop a run, and those that only
// add to the one before.
func isHarmless(e types.Error) bool {
	return strings.HasPrefix(e.Msg, "\t") || strings.Contains(e.Msg, "declared and not used")
}

// rewordings take the terms of Go's specification out of a message of go/types, in order.
var rewordings = []struct{ pattern, with string }{
	{`(?s)\n\thave (.*)\n\twant (.*)`, ": it has $1 but needs $2"},
	{`(?s)\n.*`, ""},
	{`\((?:variable|value|constant[^()]*?|map index expression) of (?:\w+ )?type ([^()]+)\)`, "($1)"},
	{`\(untyped (\w+) (?:constant|value)[^()]*\)`, "($1)"},
	{`untyped |invalid operation: |invalid argument: `, ""},
	{`\bfloat64\b`, "float"},
	{`\bstruct literal\b`, "a record"},
	{`\b(?:array or )?slice literal\b`, "a list"},
	{`^in call to metric, cannot infer T.*`, `say which type the metric has, as in metric[int]("decode.out")`},
	{`^cannot assign to struct field (.*) in map$`, "cannot assign to $1: take the record out of the map, change it and put it back"},
	{`^assignment mismatch: 1 variable but (\w+\.(?:longest|lookup)) .*`, "$1 gives two results: write row, found := $1(…)"},
	{`^assignment mismatch: 1 variable but (\w+\.(?:graduated|volume|at|split)) .*`, "$1 gives two results: write result, found := $1(…)"},
	{`mismatched types (?:decimal and (?:int|float)|(?:int|float) and decimal)\)$`, "$0; convert with decimal(…)"},
	{`^cannot convert .* to type string$`, "$0; use text(…)"},
	{`^cannot convert .*\(string\) to type (?:int|decimal|float|duration)$`, "$0; use parseInt, parseDecimal, parseFloat or parseDuration"},
	{`operator - not defined on .*\(time\)$`, "$0; use between(from, to)"},
	{`mismatched types time and duration\)$`, "$0; use addTime(t, d)"},
}

// explain words an error of go/types for someone who knows the workflow and not Go.
func (c *compiler) explain(tree *ast.File, e types.Error) string {
	var message string
	ast.PreorderStack(tree, nil, func(node ast.Node, stack []ast.Node) bool {
		if id, ok := node.(*ast.Ident); ok && id.Pos() == e.Pos {
			message = c.explainName(id, stack, e.Msg)
		}
		return message == ""
	})
	if message != "" {
		return message
	}
	message = e.Msg
	for _, r := range rewordings {
		message = regexp.MustCompile(r.pattern).ReplaceAllString(message, r.with)
	}
	return message
}

// explainName explains an error about a name that is unknown or hidden, and no other.
func (c *compiler) explainName(id *ast.Ident, ancestors []ast.Node, message string) string {
	parent := ancestors[len(ancestors)-1]
	call, _ := parent.(*ast.CallExpr)
	called := call != nil && call.Fun == id

	switch selector, _ := parent.(*ast.SelectorExpr); {
	case selector != nil && selector.Sel == id && strings.Contains(message, " undefined"):
		if table := c.tables[c.object(selector.X)]; table != nil {
			return fmt.Sprintf("the table %s has no method %q; use %s", table.Name(), id.Name, methodNames(table))
		}
		return noField(c.typeOf(selector.X), id.Name)
	case strings.HasPrefix(message, "unknown field"):
		if literal, ok := ancestors[len(ancestors)-2].(*ast.CompositeLit); ok {
			return noField(c.typeOf(literal), id.Name)
		}
	case strings.HasPrefix(message, "undefined: "):
		if c.inputFields != nil && !called && selector == nil {
			return noField(c.input, id.Name)
		}
		return fmt.Sprintf("unknown name %q%s", id.Name, suggest.Hint(id.Name, c.visibleNames(id.Pos())))
	case strings.Contains(message, " redeclared") && c.info.Defs[id] != c.pkg.Scope().Lookup(id.Name):
		return c.explainClash(id)
	case called && strings.Contains(message, "cannot call") && c.isBuiltInName(id.Name):
		return fmt.Sprintf("%s cannot be called here, because a variable or table of that name hides the built-in; rename it", id.Name)
	}
	return ""
}

// explainClash says where an imported file has declared a name first.
func (c *compiler) explainClash(id *ast.Ident) string {
	first := c.pkg.Scope().Lookup(id.Name)
	if first == nil || !first.Pos().IsValid() {
		return ""
	}
	there, _ := c.source.locate(first.Pos())
	if there.unit == c.site(id).unit {
		return ""
	}
	return fmt.Sprintf("%s is already declared at %s; rename one of them", id.Name, c.source.describe(there))
}

func noField(t *udr.Type, name string) string {
	if t == nil {
		return ""
	}
	return fmt.Sprintf("%s has no field %q%s", t, name, suggest.Hint(name, fieldIdentifiers(t)))
}

func (c *compiler) isBuiltInName(name string) bool {
	return c.outer.Scope().Lookup(name) != nil || slices.Contains(goNames, name)
}

func (c *compiler) visibleNames(pos token.Pos) []string {
	var names []string
	for scope := c.pkg.Scope().Innermost(pos); scope != nil && scope != c.pkg.Scope(); scope = scope.Parent() {
		names = append(names, scope.Names()...)
	}
	return slices.Concat(names, c.pkg.Scope().Names(), goNames)
}
