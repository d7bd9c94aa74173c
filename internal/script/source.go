package script

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/script/imports"
	"github.com/weir/weir/pkg/agent"
)

const (
	packageName = "script"
	parserMode  = parser.SkipObjectResolution
)

// source is the text of a script or of a condition, with the mistakes found in it.
type source struct {
	// units ends with the script's own, after those that it imports.
	units    []unit
	files    *token.FileSet
	mistakes []mistake
}

// unit is the text of one file or setting.
type unit struct {
	// place names the file or the setting.
	place agent.Mistake
	text  string
	// start is the position of the first byte of text.
	start token.Pos
	tree  *ast.File
}

type mistake struct {
	pos     token.Pos
	message string
}

// parseScript returns as much as can be read of a script and its imports, as one tree.
func parseScript(file, text string) (*source, *ast.File) {
	s := &source{files: token.NewFileSet()}
	whole := &ast.File{Name: ast.NewIdent(packageName)}
	for _, f := range imports.Follow(file, text) {
		base := token.Pos(s.files.Base())
		start := base + token.Pos(len(imports.PackageClause))
		tree, err := parser.ParseFile(s.files, "", imports.PackageClause+f.Text, parserMode)
		s.addSyntaxErrors(base, err)
		for _, m := range f.Mistakes {
			s.mistakef(start+token.Pos(m.Offset), "%s", m.Message)
		}
		tree.Name.Name = packageName
		tree.Imports = nil
		tree.Decls = slices.DeleteFunc(tree.Decls, isImport)
		s.units = append(s.units, unit{agent.Mistake{File: f.Path}, f.Text, start, tree})
		whole.Decls = append(whole.Decls, tree.Decls...)
	}
	return s, whole
}

func isImport(decl ast.Decl) bool {
	general, is := decl.(*ast.GenDecl)
	return is && general.Tok == token.IMPORT
}

// parseCondition also returns a tree that declares the condition, for go/types.
func parseCondition(setting, text string) (*source, ast.Expr, *ast.File) {
	s := &source{files: token.NewFileSet()}
	text = strings.TrimPrefix(text, "\ufeff")
	start := token.Pos(s.files.Base())
	condition, err := parser.ParseExprFrom(s.files, "", text, parserMode)
	s.addSyntaxErrors(start, err)
	tree := &ast.File{Name: ast.NewIdent(packageName), Decls: []ast.Decl{&ast.GenDecl{
		Tok:   token.VAR,
		Specs: []ast.Spec{&ast.ValueSpec{Names: []*ast.Ident{ast.NewIdent("_")}, Values: []ast.Expr{condition}}},
	}}}
	s.units = []unit{{agent.Mistake{Setting: setting}, text, start, tree}}
	return s, condition, tree
}

func (s *source) own() *unit { return &s.units[len(s.units)-1] }

func (s *source) trees() (trees []*ast.File) {
	for _, u := range s.units {
		trees = append(trees, u.tree)
	}
	return trees
}

func (s *source) addSyntaxErrors(base token.Pos, err error) {
	list, _ := errors.AsType[scanner.ErrorList](err)
	for _, e := range list {
		s.mistakef(base+token.Pos(e.Pos.Offset), "%s", explainSyntax(e.Msg))
	}
}

// mistakef keeps the first mistake at each position, since a second follows from it.
func (s *source) mistakef(pos token.Pos, format string, args ...any) {
	if !slices.ContainsFunc(s.mistakes, func(m mistake) bool { return m.pos == pos }) {
		s.mistakes = append(s.mistakes, mistake{pos, fmt.Sprintf(format, args...)})
	}
}

func (s *source) hasMistakeIn(node ast.Node) bool {
	return slices.ContainsFunc(s.mistakes, func(m mistake) bool { return node.Pos() <= m.pos && m.pos <= node.End() })
}

// locate counts lines and characters itself, so that a //line comment cannot mislead it.
func (s *source) locate(pos token.Pos) (at site, column int) {
	index := len(s.units) - 1
	for index > 0 && pos < s.units[index].start {
		index--
	}
	u := &s.units[index]
	before := u.text[:min(max(int(pos-u.start), 0), len(u.text))]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	return site{int32(index), int32(strings.Count(before, "\n") + 1)}, utf8.RuneCountInString(before[lineStart:]) + 1
}

// describe names a file as it is from the script's folder, so that a copy of the workflow says the same.
func (s *source) describe(at site) string {
	place := s.units[at.unit].place
	name, err := filepath.Rel(filepath.Dir(s.own().place.File), place.File)
	if err != nil || place.File == "" {
		name = cmp.Or(place.File, place.Setting)
	}
	return fmt.Sprintf("%s:%d", name, at.line)
}

// report joins the mistakes in the text with further ones, in the order of the text.
func (s *source) report(further []mistake) error {
	all := slices.Concat(s.mistakes, further)
	slices.SortStableFunc(all, func(a, b mistake) int { return cmp.Compare(a.pos, b.pos) })
	errs := make([]error, len(all))
	for i, m := range all {
		at, column := s.locate(m.pos)
		placed := s.units[at.unit].place
		placed.Line, placed.Column = int(at.line), column
		placed.Message = strings.ReplaceAll(m.message, fieldMark, "")
		errs[i] = &placed
	}
	return errors.Join(errs...)
}
