package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

var errTooMuchText = fmt.Errorf("it holds more than the limit of %d MiB of text", maxText>>20)

// richText gathers the runs of a string, without their pronunciation.
type richText struct {
	text               []byte
	inText, inPhonetic bool
}

func (r *richText) see(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		r.inText, r.inPhonetic = token.Name.Local == "t", r.inPhonetic || token.Name.Local == "rPh"
	case xml.EndElement:
		r.inText, r.inPhonetic = false, r.inPhonetic && token.Name.Local != "rPh"
	case xml.CharData:
		if r.inText && !r.inPhonetic {
			r.text = append(r.text, token...)
		}
	}
	if len(r.text) > maxText {
		return errTooMuchText
	}
	return nil
}

// sharedStrings is the texts to which cells refer, back to back.
type sharedStrings struct {
	richText
	ends []uint32
}

func (w *workbook) readStrings() error {
	s := &w.strings
	err := w.walk(w.target(ofType("sharedStrings")), func(token xml.Token) error {
		if end, ends := token.(xml.EndElement); ends && end.Name.Local == "si" {
			s.ends = append(s.ends, uint32(len(s.text)))
		}
		if len(s.ends) > maxCells {
			return errTooManyCells
		}
		return s.see(token)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (s *sharedStrings) at(number string) (string, error) {
	i, err := strconv.Atoi(number)
	if err != nil || i < 0 || i >= len(s.ends) {
		return "", fmt.Errorf("refers to the text %.20q, which the workbook lacks", number)
	}
	start := uint32(0)
	if i > 0 {
		start = s.ends[i-1]
	}
	return string(s.text[start:s.ends[i]]), nil
}

var (
	// escape is how a workbook writes a character that XML cannot hold.
	escape   = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)
	lineEnds = strings.NewReplacer("\r\n", LineSeparator, "\n", LineSeparator, "\r", LineSeparator, cellEnd, "")
)

func plainText(text string) string {
	if strings.Contains(text, "_x") {
		text = escape.ReplaceAllStringFunc(text, func(escaped string) string {
			code, _ := strconv.ParseUint(escaped[2:6], 16, 16) // it has matched
			return string(rune(code))
		})
	}
	return lineEnds.Replace(text)
}
