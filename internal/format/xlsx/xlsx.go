// Package xlsx turns a spreadsheet into comma-separated text, in which each row is the
// line of its number. It gives what a cell holds, and not what it shows: a rate that is
// shown to two places keeps all of its own.
package xlsx

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/suggest"
)

// LineSeparator stands for a line end within a cell, so that each row stays one line.
const LineSeparator = "\u2028"

// Limits far above any rate deck.
const (
	maxUnpacked = 512 << 20
	maxCells    = 20_000_000
)

// IsWorkbook reports whether a file's name is that of a spreadsheet.
func IsWorkbook(path string) bool { return strings.EqualFold(filepath.Ext(path), ".xlsx") }

// ToCSV returns the named sheet or, with no name, the only one.
func ToCSV(workbook []byte, name string) ([]byte, error) {
	file, err := excelize.OpenReader(bytes.NewReader(workbook), excelize.Options{UnzipSizeLimit: maxUnpacked, UnzipXMLSizeLimit: maxUnpacked})
	if err != nil {
		return nil, fmt.Errorf("cannot read the workbook: %w", err)
	}
	defer file.Close()
	names := file.GetSheetList()
	switch {
	case name == "" && len(names) == 1:
		name = names[0]
	case name == "":
		return nil, fmt.Errorf("the workbook has %d sheets; set sheet%s", len(names), suggest.Hint("", names))
	case !slices.Contains(names, name):
		return nil, fmt.Errorf("the workbook has no sheet %q%s", name, suggest.Hint(name, names))
	}
	rows, err := (&sheet{File: file, name: name, dateStyles: map[int]bool{}}).read()
	if err != nil {
		return nil, fmt.Errorf("cannot read the sheet %q: %w", name, err)
	}
	var text bytes.Buffer
	err = csv.NewWriter(&text).WriteAll(rows)
	return text.Bytes(), err
}

type sheet struct {
	*excelize.File
	name       string
	from1904   bool
	dateStyles map[int]bool
}

// read returns rows of one width.
func (s *sheet) read() ([][]string, error) {
	properties, propertiesErr := s.GetWorkbookProps()
	s.from1904 = properties.Date1904 != nil && *properties.Date1904
	rows, rowsErr := s.GetRows(s.name, excelize.Options{RawCellValue: true})
	shown, shownErr := s.GetRows(s.name)
	if err := cmp.Or(propertiesErr, rowsErr, shownErr); err != nil {
		return nil, err
	}
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	if width*len(rows) > maxCells {
		return nil, fmt.Errorf("it spans more than the limit of %d cells", maxCells)
	}
	lengths := make([]int, len(rows))
	for y, row := range rows {
		lengths[y] = len(row)
		for x, held := range row {
			var looks string
			if y < len(shown) && x < len(shown[y]) {
				looks = shown[y][x]
			}
			var err error
			if row[x], err = s.cell(x, y, held, looks); err != nil {
				return nil, err
			}
		}
		rows[y] = append(row, make([]string, width-len(row))...)
	}
	err := s.fillMerged(rows)
	for y, row := range rows {
		for x := 0; err == nil && x < lengths[y]; x++ {
			if row[x] == "" {
				err = s.checkEmpty(x, y)
			}
		}
	}
	return rows, err
}

// checkEmpty refuses a formula that a program has written and no spreadsheet has worked out.
// One whose result is an empty text has that type.
func (s *sheet) checkEmpty(x, y int) error {
	cell, _ := excelize.CoordinatesToCellName(x+1, y+1) // the cell has been read
	if formula, err := s.GetCellFormula(s.name, cell); err != nil || formula == "" {
		return err
	}
	if kind, err := s.GetCellType(s.name, cell); err != nil || kind == excelize.CellTypeFormula {
		return err
	}
	return fmt.Errorf("the formula in %s has no saved result; open the workbook in a spreadsheet, and save it", cell)
}

var lineEnds = strings.NewReplacer("\r\n", LineSeparator, "\n", LineSeparator, "\r", LineSeparator)

func (s *sheet) cell(x, y int, held, shown string) (string, error) {
	number, err := strconv.ParseFloat(held, 64)
	if err != nil || held == shown {
		return lineEnds.Replace(held), nil //nolint:nilerr // it is text
	}
	if scalar.IsDigits(shown) && strings.TrimLeft(shown, "0") == held {
		return shown, nil // a format such as 0000 is how a prefix keeps its zeros
	}
	if isDate, err := s.isDate(x, y); err != nil || isDate {
		return s.date(number), err
	}
	// A spreadsheet works with 15 digits, and what it stores beyond them is noise.
	number, err = strconv.ParseFloat(strconv.FormatFloat(number, 'e', 14, 64), 64)
	return strconv.FormatFloat(number, 'f', -1, 64), err
}

// date spells a day alone if it has no time, since that can mean the whole day.
func (s *sheet) date(serial float64) string {
	at, err := excelize.ExcelDateToTime(serial, s.from1904)
	if err != nil {
		return "#DATE!"
	}
	return strings.TrimSuffix(at.Round(time.Second).Format(time.DateTime), " 00:00:00")
}

// literals are the parts of a number format that say nothing of the value.
var literals = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)

func (s *sheet) isDate(x, y int) (bool, error) {
	cell, _ := excelize.CoordinatesToCellName(x+1, y+1) // the cell has been read
	id, err := s.GetCellStyle(s.name, cell)
	if isDate, known := s.dateStyles[id]; known || err != nil {
		return isDate, err
	}
	style, err := s.GetStyle(id)
	if err != nil {
		return false, err
	}
	// The numbers are those of ECMA-376's built-in formats that show a day.
	n := style.NumFmt
	s.dateStyles[id] = 14 <= n && n <= 17 || n == 22 || 27 <= n && n <= 31 || n == 36 || 50 <= n && n <= 58
	if style.CustomNumFmt != nil {
		s.dateStyles[id] = strings.ContainsAny(literals.ReplaceAllString(*style.CustomNumFmt, ""), "dDyY")
	}
	return s.dateStyles[id], nil
}

// fillMerged gives a cell's value to each row that it spans.
func (s *sheet) fillMerged(rows [][]string) error {
	merged, err := s.GetMergeCells(s.name, true)
	for _, area := range merged {
		x, top, startErr := excelize.CellNameToCoordinates(area.GetStartAxis())
		_, bottom, endErr := excelize.CellNameToCoordinates(area.GetEndAxis())
		if err := cmp.Or(startErr, endErr); err != nil {
			return err
		}
		for y := top; y < min(bottom, len(rows)) && x <= len(rows[y]); y++ {
			rows[y][x-1] = rows[top-1][x-1]
		}
	}
	return err
}
