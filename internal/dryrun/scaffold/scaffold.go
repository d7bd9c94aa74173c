// Package scaffold drafts a workflow and a format file from a sample. It is the one place
// where weir guesses, and what it guesses is written down for the user to review. It must not
// know where the draft is written.
package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/format/lines"
)

// maxSample is how much of a sample is looked at.
const maxSample = 4 << 20

// FormatFileName is the name under which the workflow expects its format file.
const FormatFileName = "format.yaml"

// Draft is what a sample shows.
type Draft struct {
	// Records is how many records were looked at.
	Records int
	// Format is the content of the format file.
	Format string
	// Notes are sentences on the guesses that decide what is a record.
	Notes []string

	nested bool
}

// Read drafts the format of a sample of CSV, JSON or XML.
func Read(sample io.Reader) (Draft, error) {
	content, err := io.ReadAll(io.LimitReader(sample, maxSample))
	if err != nil {
		return Draft{}, err
	}
	cut := len(content) == maxSample
	switch start := bytes.TrimSpace(bytes.TrimPrefix(content, []byte(lines.ByteOrderMark))); {
	case len(start) == 0:
		return Draft{}, errors.New("the sample is empty")
	case bytes.IndexByte(content, 0) >= 0:
		return Draft{}, errors.New("the sample is binary, or in UTF-16 with no byte order mark; give CSV, JSON or XML in UTF-8")
	case start[0] == '<':
		return draftXML(start, cut)
	case start[0] == '{' || start[0] == '[':
		return draftJSON(start, cut)
	case cut:
		content = content[:bytes.LastIndexByte(content, '\n')+1]
	}
	return draftCSV(string(content))
}

// Workflow returns a workflow that converts the files which match a pattern in a folder.
func (d Draft) Workflow(name, dir, match string) string {
	output := "csv"
	if d.nested {
		output = "jsonl"
	}
	return fmt.Sprintf(`name: %s

vars:
  in: %s
  out: out

agents:
  - disk: { dir: "${in}", match: %s }
  - decode: %s
  # Add a filter, a dedupe agent and a script here.
  - encode: %s
  - write: { dir: "${out}" }
`, identifier(name, "usage"), quote(dir), quote(match), FormatFileName, output)
}

// identifier makes text a name that a script can use as it is.
func identifier(text, fallback string) string {
	name := strings.Join(strings.FieldsFunc(text, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }), "_")
	if name == "" {
		return fallback
	} else if name[0] <= '9' {
		return "_" + name
	}
	return name
}

// quote encodes text as YAML.
func quote(text string) string {
	if text == identifier(text, "_") && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}
