// Package outfile holds what all forwarders of files share: the template of a name, the split of a batch,
// the places of the sequence number, and where a file waits for its commit. It knows no protocol.
package outfile

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const (
	maxName = 255
	// maxValue keeps a source's name or a metric from making a file's name too long.
	maxValue = 120
)

// Template is what a file's name is made of.
type Template struct {
	parts []part
	// digits is that of [Description].
	digits int
	// fields holds those of the records by which it splits a batch.
	fields, partnerPieces []string
}

// part is given the values of the template's fields. A nil part is the sequence number, which only the commit knows.
type part func(b agent.Batch, values []string) string

var (
	placeholder = regexp.MustCompile(`\{[^{}]*\}|[^{}]+|.`)
	builtIns    = []string{"source", "txn", "seq", "date", "time", "ext"}
)

// fieldsIn returns the placeholders that can only be fields, sorted.
func fieldsIn(template string) (fields []string) {
	for _, piece := range placeholder.FindAllString(template, -1) {
		if name := strings.Trim(piece, "{}"); name != piece && !slices.Contains(builtIns, name) && !strings.ContainsAny(name, ".:") {
			fields = append(fields, name)
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// partnerIn returns the pieces of a template from its first field to its last. They tell the files of a split apart.
func partnerIn(template string) []string {
	fields := fieldsIn(template)
	isField := func(piece string) bool { return piece[0] == '{' && slices.Contains(fields, strings.Trim(piece, "{}")) }
	pieces := placeholder.FindAllString(template, -1)
	for len(pieces) > 0 && !isField(pieces[0]) {
		pieces = pieces[1:]
	}
	for len(pieces) > 0 && !isField(pieces[len(pieces)-1]) {
		pieces = pieces[:len(pieces)-1]
	}
	return pieces
}

// partner returns those pieces with the values of the fields.
func (t Template) partner(values []string) string {
	pieces := slices.Clone(t.partnerPieces)
	for i, piece := range pieces {
		if nth := slices.Index(t.fields, strings.Trim(piece, "{}")); nth >= 0 && piece[0] == '{' {
			pieces[i] = values[nth]
		}
	}
	return strings.Join(pieces, "")
}

// parseTemplate reads the setting "name". records is nil unless the name may have its fields.
func parseTemplate(text string, c agent.Config, records *udr.Type) (Template, error) {
	fields := fieldsIn(text)
	t := Template{fields: fields, partnerPieces: partnerIn(text)}
	switch {
	case strings.Contains(text, "/") || strings.HasPrefix(text, "."):
		return t, agent.Mistakef("name", "a file's name cannot hold a / or start with a dot")
	case !strings.Contains(text, "{txn}") && !strings.Contains(text, "{seq}") && !strings.Contains(text, "{seq:"):
		return t, agent.Mistakef("name", "the name needs {txn} or {seq}, or two batches could be given the same")
	}
	for _, piece := range placeholder.FindAllString(text, -1) {
		var p part
		var err error
		name := strings.Trim(piece, "{}")
		switch digits, isNumber := strings.CutPrefix(piece, "{seq:"); {
		case isNumber:
			err = t.setDigits(strings.TrimSuffix(digits, "}"))
		case name != piece && slices.Contains(fields, name):
			p, err = fromField(records, name, slices.Index(fields, name))
		default:
			p, err = parsePart(piece, c)
		}
		if err != nil {
			return t, agent.Mistakef("name", "%v", err)
		}
		t.parts = append(t.parts, p)
	}
	return t, nil
}

func (t *Template) setDigits(text string) (err error) {
	if t.digits, err = strconv.Atoi(text); err != nil || t.digits < 1 || t.digits > format.MaxDigits {
		return fmt.Errorf("expected 1 to %d digits, as in {seq:5}, not {seq:%s}", format.MaxDigits, text)
	}
	return nil
}

func fromField(records *udr.Type, name string, nth int) (part, error) {
	known := builtIns
	if records != nil {
		known = slices.Concat(known, records.FieldNames())
	}
	if !slices.Contains(known, name) {
		return nil, fmt.Errorf("unknown placeholder {%s}%s", name, suggest.Hint(name, known))
	}
	i, _ := records.Index(name)
	if t := records.Fields()[i].Type; t != udr.StringType && t != udr.IntType && t != udr.BytesType {
		return nil, fmt.Errorf("the field %s is a %s, but only text or an int can name a file", name, t)
	}
	return func(_ agent.Batch, values []string) string { return values[nth] }, nil
}

func parsePart(piece string, c agent.Config) (part, error) {
	name := strings.Trim(piece, "{}")
	switch {
	case name == piece:
		return func(agent.Batch, []string) string { return piece }, nil
	case name == "seq":
		return nil, nil
	case name == "txn":
		return func(b agent.Batch, _ []string) string { return strconv.FormatInt(b.Attempt().TxnID, 10) }, nil
	case name == "date":
		return func(agent.Batch, []string) string { return time.Now().UTC().Format("20060102") }, nil
	case name == "time":
		return func(agent.Batch, []string) string { return time.Now().UTC().Format("150405") }, nil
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
	return nil, fmt.Errorf("unknown placeholder %s%s", piece, suggest.Hint(name, builtIns))
}

// extension is the one that the sending encoder publishes, or else the source's own.
func extension(c agent.Config) (part, error) {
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

func fromMetric(c agent.Config, name string, pick func(string) string) (part, error) {
	metric, _, err := c.FindMetric(name)
	return func(b agent.Batch, _ []string) string { return harmless(pick(b.Metric(metric).String())) }, err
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

func (t Template) fill(b agent.Batch, values []string, gzip bool) Name {
	name := Name{""}
	for _, part := range t.parts {
		if part == nil {
			name = append(name, "")
		} else {
			name[len(name)-1] += part(b, values)
		}
	}
	if last := len(name) - 1; gzip && !strings.HasSuffix(name[last], ".gz") {
		name[last] += ".gz"
	}
	return name
}
