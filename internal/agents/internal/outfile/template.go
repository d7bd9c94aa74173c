// Package outfile holds what all forwarders of files share: the template of a name, the
// places of the sequence number, and where a file waits for its commit. It knows no protocol.
package outfile

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
)

const (
	maxName = 255
	// maxValue keeps a source's name or a metric from making a file's name too long.
	maxValue = 120
)

// Template is the parts of a file's name. A nil part is the sequence number, which
// only the commit knows.
type Template []func(agent.Batch) string

var placeholder = regexp.MustCompile(`\{[^{}]*\}|[^{}]+|.`)

// ParseTemplate reads the setting "name".
func ParseTemplate(text string, c agent.Config) (Template, error) {
	switch {
	case strings.Contains(text, "/") || strings.HasPrefix(text, "."):
		return nil, agent.Mistakef("name", "a file's name cannot hold a / or start with a dot")
	case !strings.Contains(text, "{txn}") && !strings.Contains(text, "{seq}"):
		return nil, agent.Mistakef("name", "the name needs {txn} or {seq}, or two batches could be given the same")
	}
	var t Template
	for _, piece := range placeholder.FindAllString(text, -1) {
		part, err := parsePart(piece, c)
		if err != nil {
			return nil, agent.Mistakef("name", "%v", err)
		}
		t = append(t, part)
	}
	return t, nil
}

func parsePart(piece string, c agent.Config) (func(agent.Batch) string, error) {
	name := strings.Trim(piece, "{}")
	switch {
	case name == piece:
		return func(agent.Batch) string { return piece }, nil
	case name == "seq":
		return nil, nil
	case name == "txn":
		return func(b agent.Batch) string { return strconv.FormatInt(b.Attempt().TxnID, 10) }, nil
	case name == "date":
		return func(agent.Batch) string { return time.Now().UTC().Format("20060102") }, nil
	case name == "time":
		return func(agent.Batch) string { return time.Now().UTC().Format("150405") }, nil
	case name == "source":
		return fromMetric(c, "source.name", func(source string) string {
			stem, _ := splitName(source)
			return stem
		})
	case name == "ext":
		return extension(c)
	case strings.Contains(name, "."):
		return fromMetric(c, name, func(value string) string { return value })
	}
	return nil, fmt.Errorf("unknown placeholder %s%s", piece, suggest.Hint(name, []string{"source", "txn", "seq", "date", "time", "ext"}))
}

// extension is the one that the sending encoder publishes, or else the source's own.
func extension(c agent.Config) (func(agent.Batch) string, error) {
	for _, sender := range c.Workflow().Agent(c.Name()).Before {
		if part, err := fromMetric(c, sender+".extension", strings.ToLower); err == nil {
			return part, nil
		}
	}
	return fromMetric(c, "source.name", func(source string) string {
		_, ext := splitName(source)
		return ext
	})
}

func fromMetric(c agent.Config, name string, pick func(string) string) (func(agent.Batch) string, error) {
	metric, _, err := c.FindMetric(name)
	return func(b agent.Batch) string { return harmless(pick(b.Metric(metric).String())) }, err
}

// splitName splits Master.csv.gz into Master and csv.
func splitName(source string) (stem, ext string) {
	name := strings.TrimSuffix(strings.TrimSuffix(path.Base(source), ".gz"), ".zst")
	ext = path.Ext(name)
	if len(ext) < 2 {
		return name, "dat"
	}
	return strings.TrimSuffix(name, ext), ext[1:]
}

// harmless keeps a value from hiding a file or leading it out of its folder.
func harmless(value string) string {
	value = strings.Map(func(r rune) rune {
		if r == '/' || r == '\\' || r < ' ' {
			return '_'
		}
		return r
	}, strings.TrimLeft(value, "."))
	if value == "" {
		return "_"
	}
	return strings.ToValidUTF8(value[:min(len(value), maxValue)], "")
}

// Name is the text before, between and after the places of the sequence number.
type Name []string

// Fill returns the name of a batch's file. One that cannot be published fails now, while
// the batch can be done again.
func (t Template) Fill(b agent.Batch, gzip bool) (Name, error) {
	name := Name{""}
	for _, part := range t {
		if part == nil {
			name = append(name, "")
		} else {
			name[len(name)-1] += part(b)
		}
	}
	if last := len(name) - 1; gzip && !strings.HasSuffix(name[last], ".gz") {
		name[last] += ".gz"
	}
	if final := name.Numbered(1); len(final) > maxName {
		return nil, fmt.Errorf("the name %s is longer than %d bytes; shorten the name setting", final, maxName)
	}
	return name, nil
}

// Numbered returns the final name.
func (n Name) Numbered(sequence int64) string {
	return strings.Join(n, fmt.Sprintf("%06d", sequence))
}

// FindBlanks returns how to ask the sending encoder where a file holds its sequence number.
func FindBlanks(c agent.Config, gzip bool) (func(agent.Batch) ([]format.Blank, error), error) {
	for _, sender := range c.Workflow().Agent(c.Name()).Before {
		metric, _, err := c.FindMetric(sender + "." + format.BlanksMetric)
		if err != nil {
			continue
		}
		if gzip {
			return nil, agent.Mistakef("gzip", "the files of %s hold their sequence number, which cannot be put into a compressed file; remove gzip", sender)
		}
		return func(b agent.Batch) (blanks []format.Blank, err error) {
			err = json.Unmarshal([]byte(b.Metric(metric).Text()), &blanks)
			return blanks, err
		}, nil
	}
	return func(agent.Batch) ([]format.Blank, error) { return nil, nil }, nil
}
