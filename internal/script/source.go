package script

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/pkg/agent"
)

const (
	packageName = "script"
	// packageClause is what go/parser needs and a script lacks.
	packageClause = "package " + packageName + ";"
	parserMode    = parser.SkipObjectResolution
)

// source is the text of a script or of a condition, with the mistakes found in it.
type source struct {
	// place names the file or the setting.
	place agent.Mistake
	text  string
	// start is the position of the first byte of text.
	start    token.Pos
	files    *token.FileSet
	mistakes []mistake
}

type mistake struct {
	pos     token.Pos
	message string
}

func newSource(place agent.Mistake, text string) *source {
	files := token.NewFileSet()
	return &source{place: place, text: strings.TrimPrefix(text, "\ufeff"), files: files, start: token.Pos(files.Base())}
}

// parseScript returns as much of the script as can be read.
func (s *source) parseScript() *ast.File {
	base := s.start
	s.start += token.Pos(len(packageClause))
	file, err := parser.ParseFile(s.files, "", packageClause+s.text, parserMode)
	s.addSyntaxErrors(base, err)
	file.Name.Name = packageName
	return file
}

func (s *source) parseCondition() ast.Expr {
	condition, err := parser.ParseExprFrom(s.files, "", s.text, parserMode)
	s.addSyntaxErrors(s.start, err)
	return condition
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
func (s *source) locate(pos token.Pos) (line, column int) {
	before := s.text[:min(max(int(pos-s.start), 0), len(s.text))]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	return strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[lineStart:]) + 1
}

// report joins the mistakes in the text with further ones, in the order of the text.
func (s *source) report(further []mistake) error {
	all := slices.Concat(s.mistakes, further)
	slices.SortStableFunc(all, func(a, b mistake) int { return cmp.Compare(a.pos, b.pos) })
	errs := make([]error, len(all))
	for i, m := range all {
		placed := s.place
		placed.Line, placed.Column = s.locate(m.pos)
		placed.Message = strings.ReplaceAll(m.message, fieldMark, "")
		errs[i] = &placed
	}
	return errors.Join(errs...)
}
