package xlsx

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// cellEnd follows each cell of a row, and is in none.
const cellEnd = "\x00"

// The size of any sheet.
const maxColumns, maxRows = 1 << 14, 1 << 20

var errTooManyCells = fmt.Errorf("it spans more than the limit of %d cells", maxCells)

// sheet is one that is being read, or has been.
type sheet struct {
	*workbook
	// rows holds the cells of each up to its last that is filled. size counts their bytes.
	rows        []string
	width, size int
	merged      []area

	// The present row and cell. x and y count from 1.
	row          []byte
	x, y, filled int
	cell         cell
}

type cell struct {
	kind, style          string
	inline               richText
	value                []byte
	inValue              bool
	hasValue, hasFormula bool
}

// area is cells of one column that are merged.
type area struct{ x, top, bottom int }

func (w *workbook) readSheet(listed listedSheet) (*sheet, error) {
	s := &sheet{workbook: w}
	return s, w.walk(w.target(func(l link) bool { return l.ID == listed.Link }), s.see)
}

func (s *sheet) see(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		if err := s.start(token); err != nil {
			return err
		}
	case xml.CharData:
		if s.cell.inValue && len(s.cell.value) < maxPart {
			s.cell.value = append(s.cell.value, token...)
		}
	case xml.EndElement:
		s.cell.inValue = false
		switch token.Name.Local {
		case "c":
			return s.endCell()
		case "row":
			s.endRow()
		}
	}
	return s.cell.inline.see(token)
}

var errOrder = errors.New("its cells are out of order")

func (s *sheet) start(element xml.StartElement) error {
	switch element.Name.Local {
	case "row":
		y, _ := strconv.Atoi(attribute(element, "r")) // it may be left out
		y = cmp.Or(y, s.y+1)
		if y <= s.y || y > maxRows {
			return errOrder
		}
		s.x, s.y = 0, y
	case "c":
		x, _ := place(attribute(element, "r"))
		x = cmp.Or(x, s.x+1)
		if x <= max(s.x, s.filled) || x > maxColumns || s.y <= len(s.rows) {
			return errOrder
		}
		s.x = x
		s.cell = cell{kind: attribute(element, "t"), style: attribute(element, "s"), value: s.cell.value[:0]}
	case "v":
		s.cell.inValue, s.cell.hasValue = true, true
	case "f":
		s.cell.hasFormula = true
	case "mergeCell":
		from, to, _ := strings.Cut(attribute(element, "ref"), ":")
		x, top := place(from)
		if _, bottom := place(to); x > 0 && 0 < top && top < bottom && top < len(s.rows) {
			s.merged = append(s.merged, area{x, top, bottom})
		}
	}
	return nil
}

// place returns the column and the row that a reference such as B3 names. Each is 0 if it is missing.
func place(reference string) (x, y int) {
	digits := strings.TrimLeft(reference, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	for _, letter := range reference[:len(reference)-len(digits)] {
		x = min(26*x+int(letter-'A')+1, maxColumns+1)
	}
	y, _ = strconv.Atoi(digits)
	return x, y
}

func reference(x, y int) string {
	letters := ""
	for ; x > 0; x = (x - 1) / 26 {
		letters = string(rune('A'+(x-1)%26)) + letters
	}
	return letters + strconv.Itoa(y)
}

func (s *sheet) endCell() error {
	text, err := s.text()
	if err != nil {
		return fmt.Errorf("the cell %s %w", reference(s.x, s.y), err)
	}
	if text == "" {
		return nil
	}
	if s.x <= s.filled || s.y <= len(s.rows) {
		return errOrder
	}
	s.width, s.size = max(s.width, s.x), s.size+len(text)
	switch {
	case s.width*s.y > maxCells:
		return fmt.Errorf("with the cell %s, %w", reference(s.x, s.y), errTooManyCells)
	case s.size > maxText:
		return errTooMuchText
	}
	s.row = append(s.row, strings.Repeat(cellEnd, s.x-1-s.filled)+text+cellEnd...)
	s.filled = s.x
	return nil
}

func (s *sheet) text() (string, error) {
	c, raw := &s.cell, string(s.cell.value)
	// A program that works out no formula writes nothing for its result, or else 0, and asks a spreadsheet to do that.
	if c.hasFormula && (!c.hasValue || raw == "" && c.kind != "str" || raw == "0" && s.main.Calculation.Pending) {
		return "", errors.New("has a formula with no saved result; open the workbook in a spreadsheet, and save it")
	}
	switch {
	case c.kind == "inlineStr":
		return plainText(string(c.inline.text)), nil
	case c.kind == "s" && raw != "":
		text, err := s.strings.at(raw)
		return plainText(text), err
	case c.kind != "" && c.kind != "n" || raw == "":
		return plainText(raw), nil
	}
	var own style
	if i, err := strconv.Atoi(cmp.Or(c.style, "0")); err == nil && 0 <= i && i < len(s.styles) {
		own = s.styles[i]
	}
	return plainText(own.format(raw, s.main.Properties.From1904)), nil
}

func (s *sheet) endRow() {
	if s.filled > 0 {
		s.rows = append(s.rows, make([]string, s.y-1-len(s.rows))...)
		s.rows = append(s.rows, string(s.row))
	}
	s.row, s.filled = s.row[:0], 0
}

// toCSV gives all rows one width, and a merged cell's value to each row that it spans.
func (s *sheet) toCSV() ([]byte, error) {
	slices.SortStableFunc(s.merged, func(a, b area) int { return a.top - b.top })
	var text []byte
	// above holds the cells of the last row, and until the row down to which each is merged.
	above, until := make([]string, s.width), make([]int, s.width)
	for i, row := range s.rows {
		y := i + 1
		for x := range above {
			own, rest, _ := strings.Cut(row, cellEnd)
			row = rest
			if y > until[x] {
				above[x] = own
			}
			text = append(appendCell(text, above[x]), ',')
			if len(text) > maxText {
				return nil, fmt.Errorf("cannot read the workbook: %w", errTooMuchText)
			}
		}
		text[len(text)-1] = '\n'
		for ; len(s.merged) > 0 && s.merged[0].top == y; s.merged = s.merged[1:] {
			if merged := s.merged[0]; merged.x <= s.width {
				until[merged.x-1] = merged.bottom
			}
		}
	}
	return text, nil
}

func appendCell(dst []byte, text string) []byte {
	if !strings.ContainsAny(text, `,"`+LineSeparator) {
		return append(dst, text...)
	}
	return append(dst, `"`+strings.ReplaceAll(text, `"`, `""`)+`"`...)
}
