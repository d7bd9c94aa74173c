// Package xlsx turns a spreadsheet into comma-separated text, in which each row is the
// line of its number. It gives what a cell holds, and not what it shows: a rate that is
// shown to two places keeps all of its own.
//
// It reads the parts of ECMA-376 itself, since libraries hold an object for each cell
// up to the last of a row, with which a small file can fill any memory.
package xlsx

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
)

// LineSeparator stands for a line end within a cell, so that each row stays one line.
const LineSeparator = "\u2028"

// Limits far above any rate deck.
const (
	maxSheet = 512 << 20 // bytes of XML
	maxPart  = 16 << 20  // the same, for a part that holds no cells
	maxText  = 128 << 20
	maxCells = 20_000_000
)

// mainPart is where every program puts the list of sheets.
const mainPart = "xl/workbook.xml"

// IsWorkbook reports whether a file's name is that of a spreadsheet.
func IsWorkbook(path string) bool { return strings.EqualFold(filepath.Ext(path), ".xlsx") }

// Is reports whether a zip archive is a spreadsheet.
func Is(archive *zip.Reader) bool { return findPart(archive, mainPart) != nil }

func findPart(archive *zip.Reader, name string) *zip.File {
	i := slices.IndexFunc(archive.File, func(f *zip.File) bool { return strings.EqualFold(strings.ReplaceAll(f.Name, `\`, "/"), name) })
	if i < 0 {
		return nil
	}
	return archive.File[i]
}

// workbook is what all the sheets of one share.
type workbook struct {
	archive *zip.Reader
	main    struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			Pending bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []listedSheet `xml:"sheets>sheet"`
	}
	links struct {
		All []link `xml:"Relationship"`
	}
	styles  []style
	strings sharedStrings
}

type listedSheet struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	Link  string `xml:"id,attr"`
}

type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// SheetNames returns those of all sheets, shown or not.
func SheetNames(content []byte) ([]string, error) {
	w, err := openWorkbook(content)
	if err != nil {
		return nil, err
	}
	return w.sheetNames(), nil
}

func openWorkbook(content []byte) (*workbook, error) {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, fmt.Errorf("cannot read the workbook: %w", err)
	}
	w := &workbook{archive: archive}
	if err := w.open(); err != nil {
		return nil, fmt.Errorf("cannot read the workbook: %w", err)
	}
	return w, nil
}

func (w *workbook) sheetNames() (names []string) {
	for _, listed := range w.main.Sheets {
		names = append(names, listed.Name)
	}
	return names
}

// ToCSV returns the named sheet or, with no name, the only one that is shown and holds anything.
func ToCSV(content []byte, name string) ([]byte, error) {
	w, err := openWorkbook(content)
	if err != nil {
		return nil, err
	}
	names := w.sheetNames()
	var chosen *sheet
	for _, listed := range w.main.Sheets {
		if name != listed.Name && (name != "" || listed.State != "" && listed.State != "visible") {
			continue
		}
		s, err := w.readSheet(listed)
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot read the sheet %q: %w", listed.Name, err)
		case chosen == nil || chosen.width == 0:
			chosen = s
		case s.width > 0:
			return nil, &SheetsError{names}
		}
	}
	if chosen == nil {
		return nil, fmt.Errorf("the workbook has no sheet %q%s", name, suggest.Hint(name, names))
	}
	return chosen.toCSV()
}

// SheetsError means that a workbook has several sheets, and none is named.
type SheetsError struct{ Names []string }

func (e *SheetsError) Error() string {
	return fmt.Sprintf("the workbook has %d sheets; set sheet%s", len(e.Names), suggest.Hint("", e.Names))
}

func (w *workbook) open() error {
	err := errors.Join(w.unmarshal(mainPart, &w.main), w.unmarshal("xl/_rels/workbook.xml.rels", &w.links))
	if err == nil {
		err = w.readStyles()
	}
	if err == nil {
		err = w.readStrings()
	}
	return err
}

// target returns the name of the first part to which a link leads, or "".
func (w *workbook) target(matches func(link) bool) string {
	i := slices.IndexFunc(w.links.All, matches)
	if i < 0 {
		return ""
	}
	if name, absolute := strings.CutPrefix(w.links.All[i].Target, "/"); absolute {
		return name
	}
	return path.Join(path.Dir(mainPart), w.links.All[i].Target)
}

func ofType(kind string) func(link) bool {
	return func(l link) bool { return path.Base(l.Type) == kind }
}

func (w *workbook) openPart(name string, limit uint64) (io.ReadCloser, error) {
	switch part := findPart(w.archive, name); {
	case part == nil:
		return nil, fmt.Errorf("its part %q: %w", name, fs.ErrNotExist)
	case part.UncompressedSize64 > limit:
		return nil, fmt.Errorf("its part %q is larger than the limit of %d MiB", name, limit>>20)
	default:
		return part.Open()
	}
}

func (w *workbook) unmarshal(name string, into any) error {
	part, err := w.openPart(name, maxPart)
	if err != nil {
		return err
	}
	defer part.Close()
	return xml.NewDecoder(part).Decode(into)
}

// walk shows each token of a part that is too large to hold.
func (w *workbook) walk(name string, see func(xml.Token) error) error {
	part, err := w.openPart(name, maxSheet)
	if err != nil {
		return err
	}
	defer part.Close()
	limited := &io.LimitedReader{R: part}
	for decoder := xml.NewDecoder(limited); ; {
		limited.N = maxPart // for one token, which the decoder holds whole
		token, err := decoder.RawToken()
		switch {
		case limited.N == 0:
			return fmt.Errorf("one piece of its part %q is larger than the limit of %d MiB", name, maxPart>>20)
		case errors.Is(err, io.EOF):
			return nil
		case err == nil:
			err = see(token)
		}
		if err != nil {
			return err
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
