// These tests hold weir's reader of workbooks against excelize, a writer that is not its own.
package xlsx_test

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/record/xlsx"
)

const sheet = "Sheet1"

// workbook has a title, an empty row, and then one row with value in its second cell.
func workbook(t testing.TB, value any, style excelize.Style) *excelize.File {
	file := excelize.NewFile()
	for _, err := range []error{
		file.SetCellValue(sheet, "A1", "Rates"),
		file.SetSheetRow(sheet, "A3", &[]any{"UK", value}),
		file.SetCellStyle(sheet, "B3", "B3", formattest.Must(file.NewStyle(&style))),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return file
}

func save(file *excelize.File) []byte { return formattest.Must(file.WriteToBuffer()).Bytes() }

func TestACellGivesWhatItHolds(t *testing.T) {
	custom := func(code string) excelize.Style { return excelize.Style{CustomNumFmt: &code} }
	day, noisy := time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC), 0.1
	for _, c := range []struct {
		value any
		style excelize.Style
		want  string
	}{
		{0.01234, excelize.Style{NumFmt: 2}, "0.01234"},
		{noisy + 0.2, excelize.Style{}, "0.3"},
		{0.000012, excelize.Style{}, "0.000012"},
		{447400123456, excelize.Style{NumFmt: 11}, "447400123456"},
		{4420, excelize.Style{NumFmt: 3}, "4420"},
		{44, custom("0000"), "0044"},
		{"0044", excelize.Style{}, "0044"},
		{1.5, custom(`[Red]0.00 "a day"`), "1.5"},
		{day, excelize.Style{NumFmt: 14}, "2026-02-01"},
		{day, custom("yyyymmdd"), "2026-02-01"},
		{day.Add(90 * time.Minute), custom("dd/mm/yyyy"), "2026-02-01 01:30:00"},
		{day, excelize.Style{NumFmt: 22}, "2026-02-01 00:00:00"},
		{day.Add(90 * time.Minute), custom("hh:mm"), "2026-02-01 01:30:00"},
		{336.0 / 86400, excelize.Style{NumFmt: 21}, "00:05:36"},
		{336.25 / 86400, custom("mm:ss.00"), "00:05:36.25"},
		{1.5, custom("[h]:mm"), "36:00:00"},
		{44, custom(`"00"0`), "0044"},
		{2079460555, custom(`000\ 0000\-0000;@`), "02079460555"},
		{8.9441e19, excelize.Style{}, "8.9441E+19"},
		{true, excelize.Style{}, "1"},
		{"44,\n45", excelize.Style{}, `"44,` + xlsx.LineSeparator + `45"`},
	} {
		if got, err := xlsx.ToCSV(save(workbook(t, c.value, c.style)), ""); string(got) != "Rates,\n,\nUK,"+c.want+"\n" || err != nil {
			t.Errorf("%v: got %q, %v; want %s", c.value, got, err, c.want)
		}
	}
}

func TestAMergedCellIsInEachOfItsRows(t *testing.T) {
	file := workbook(t, 44, excelize.Style{})
	if err := errors.Join(file.SetCellValue(sheet, "B4", 45), file.MergeCell(sheet, "A3", "A4"), file.MergeCell(sheet, "A1", "B1")); err != nil {
		t.Fatal(err)
	}
	if got, err := xlsx.ToCSV(save(file), sheet); string(got) != "Rates,\n,\nUK,44\nUK,45\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNoSheetIsChosenInSilence(t *testing.T) {
	file := workbook(t, 44, excelize.Style{})
	formattest.Must(file.NewSheet("Changes"))
	if _, err := xlsx.ToCSV(save(file), ""); err != nil {
		t.Errorf("beside an empty sheet: %v", err)
	}
	if err := file.SetCellValue("Changes", "A1", 45); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"":       "the workbook has 2 sheets; set sheet; choose from Sheet1, Changes",
		"Change": `the workbook has no sheet "Change"; did you mean "Changes"?`,
	} {
		if _, err := xlsx.ToCSV(save(file), name); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAFormulaNeedsASavedResult(t *testing.T) {
	seed := save(workbook(t, 44, excelize.Style{}))
	for cell, want := range map[string]string{
		`><f>2*3</f><v>6</v>`:       "6\n<nil>",
		` t="str"><f>""</f><v></v>`: "<nil>",
		`><f>2*3</f><v></v>`:        `cannot read the sheet "Sheet1": the cell A1 has a formula with no saved result…`,
		` t="str"><f>2*3</f>`:       `…the cell A1 has a formula with no saved result…`,
	} {
		text, err := xlsx.ToCSV(withRows(t, seed, `<row r="1"><c r="A1"`+cell+`</c></row></sheetData>`), "")
		if got := fmt.Sprint(string(text), err); !formattest.Matches(got, want) {
			t.Errorf("%s: got %q, want %q", cell, got, want)
		}
	}
}

func TestAFarCellIsRefusedBeforeItFillsMemory(t *testing.T) {
	rows := strings.Repeat(`<row><c r="XFD"><v>1</v></c></row>`, 20_000)
	_, err := xlsx.ToCSV(withRows(t, save(excelize.NewFile()), rows+"</sheetData>"), "")
	if want := "…with the cell XFD1221, it spans more than the limit of 20000000 cells"; !formattest.Matches(fmt.Sprint(err), want) {
		t.Errorf("got %v", err)
	}
}

func TestAWorkbookNeedsNoStyles(t *testing.T) {
	seed := save(workbook(t, 0.5, excelize.Style{NumFmt: 2}))
	var bare bytes.Buffer
	writer := zip.NewWriter(&bare)
	for _, part := range formattest.Must(zip.NewReader(bytes.NewReader(seed), int64(len(seed)))).File {
		if part.Name != "xl/styles.xml" && writer.Copy(part) != nil {
			t.Fatal("cannot copy", part.Name)
		}
	}
	closeErr := writer.Close()
	if got, err := xlsx.ToCSV(bare.Bytes(), ""); string(got) != "Rates,\n,\nUK,0.5\n" || errors.Join(err, closeErr) != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// withRows replaces the XML of the sheet, from its rows on.
func withRows(t *testing.T, workbook []byte, rows string) []byte {
	var changed bytes.Buffer
	writer := zip.NewWriter(&changed)
	for _, part := range formattest.Must(zip.NewReader(bytes.NewReader(workbook), int64(len(workbook)))).File {
		var err error
		if part.Name == "xl/worksheets/sheet1.xml" {
			_, err = io.WriteString(formattest.Must(writer.Create(part.Name)), "<worksheet xmlns=\""+excelize.NameSpaceSpreadSheet.Value+"\"><sheetData>"+rows+"</worksheet>")
		} else {
			err = writer.Copy(part)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return changed.Bytes()
}

// FuzzToCSV changes the sheet within the workbook, since a changed archive only fails its checksum.
func FuzzToCSV(f *testing.F) {
	seed := save(workbook(f, time.Unix(1e9, 0).UTC(), excelize.Style{NumFmt: 14}))
	f.Add(`<row r="2"><c r="A2" t="s"><v>0</v></c><c r="B2" s="1"><v>46054.5</v></c></row></sheetData><mergeCells><mergeCell ref="A2:A3"/></mergeCells>`)
	f.Add(`<row r="1"><c r="B1" t="str"><f t="shared" si="0" ref="B1:C1">A1</f></c><c r="C1"><f t="shared" si="0"/></c></row></sheetData>`)
	f.Fuzz(func(t *testing.T, rows string) {
		if text, err := xlsx.ToCSV(withRows(t, seed, rows), ""); err == nil {
			if _, err := csv.NewReader(bytes.NewReader(text)).ReadAll(); err != nil {
				t.Errorf("%q: %v", text, err)
			}
		}
	})
}
