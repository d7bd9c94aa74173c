package xlsx

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// style is what a number format says of the meaning of a number.
type style struct {
	showsDate, showsTime bool
	// elapsed means that it counts hours beyond a day.
	elapsed bool
	// A format such as 0000 or "00"0 is how a prefix keeps its zeros.
	width int
	zeros string
}

func (w *workbook) readStyles() error {
	var part struct {
		Formats []struct {
			ID   int    `xml:"numFmtId,attr"`
			Code string `xml:"formatCode,attr"`
		} `xml:"numFmts>numFmt"`
		Cells []struct {
			Format int `xml:"numFmtId,attr"`
		} `xml:"cellXfs>xf"`
	}
	if err := w.unmarshal(w.target(ofType("styles")), &part); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	custom := map[int]style{}
	for _, format := range part.Formats {
		custom[format.ID] = customStyle(format.Code)
	}
	for _, cell := range part.Cells {
		s, isCustom := custom[cell.Format]
		if !isCustom {
			s = builtInStyle(cell.Format)
		}
		w.styles = append(w.styles, s)
	}
	return nil
}

// builtInStyle takes the numbers of ECMA-376, part 1, 18.8.30.
func builtInStyle(n int) style {
	return style{
		showsDate: 14 <= n && n <= 17 || n == 22 || 27 <= n && n <= 31 || n == 36 || 50 <= n && n <= 58,
		showsTime: 18 <= n && n <= 22 || 32 <= n && n <= 35 || 45 <= n && n <= 47,
		elapsed:   n == 46,
	}
}

var (
	// literals are the parts of a number format that say nothing of the value.
	literals     = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
	elapsedUnits = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	zeroPadding  = regexp.MustCompile(`^((?:"0+"|\\0)*)([#0 ()\\-]*)(?:;|$)`)
)

func customStyle(code string) style {
	code = strings.ToLower(code)
	units := literals.ReplaceAllString(code, "")
	s := style{elapsed: elapsedUnits.MatchString(code)}
	s.showsTime = s.elapsed || strings.ContainsAny(units, "hs")
	s.showsDate = strings.ContainsAny(units, "dy") || !s.showsTime && strings.Contains(units, "m")
	if padding := zeroPadding.FindStringSubmatch(code); padding != nil {
		s.zeros = strings.Repeat("0", strings.Count(padding[1], "0"))
		s.width = strings.Count(padding[2], "0")
	}
	return s
}

const (
	// keptDigits is how many a spreadsheet works with. What it stores beyond them is noise.
	keptDigits = 15
	dayMillis  = 24 * 60 * 60 * 1000
	// A number of days from firstDay on is a date even if only its time is shown. lastDay is in 9999.
	firstDay, lastDay = 3653, 2958465
)

// format returns the text of a number, or else raw as it is.
func (s style) format(raw string, from1904 bool) string {
	number, err := strconv.ParseFloat(raw, 64)
	isWhole := strings.Trim(raw, "0123456789") == "" && (len(raw) <= keptDigits || !strings.HasSuffix(raw, "0"))
	switch {
	case err != nil:
		return raw
	case !s.showsDate && !s.showsTime && isWhole:
		return s.zeros + strings.Repeat("0", max(s.width-len(raw), 0)) + raw
	case !s.showsDate && !s.showsTime:
		return formatNumber(number)
	case !(math.Abs(number) <= lastDay):
		return "#DATE!"
	case s.showsTime && (s.elapsed || !s.showsDate && number < firstDay):
		return formatDuration(int64(math.Round(number * dayMillis)))
	}
	return s.formatDate(int64(math.Round(number*dayMillis)), from1904)
}

// formatNumber keeps the exponent of one that has lost digits, so that it does not pass for an ID.
func formatNumber(number float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'e', keptDigits-1, 64), 64) // it is a float's own text
	if size := math.Abs(rounded); size >= 1e15 || size != 0 && size < 1e-30 {
		return strconv.FormatFloat(rounded, 'E', -1, 64)
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func formatDuration(millis int64) string {
	if millis < 0 {
		return "-" + formatDuration(-millis)
	}
	return fmt.Sprintf("%02d", millis/3_600_000) + time.UnixMilli(millis).UTC().Format(":04:05.999")
}

// formatDate formats a day alone unless a time is held or shown, since that can mean the whole day.
func (s style) formatDate(millis int64, from1904 bool) string {
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	at := time.UnixMilli(epoch.UnixMilli() + millis).UTC()
	if !s.showsTime && millis%dayMillis == 0 {
		return at.Format(time.DateOnly)
	}
	return at.Format(time.DateTime + ".999")
}
