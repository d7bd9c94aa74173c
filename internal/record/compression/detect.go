package compression

import (
	"bytes"
	"io"
	"regexp"
	"strings"

	"github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/internal/record/parquetrows"
)

// Goal is what a source's reader takes, which decides what is unwrapped for it.
type Goal int

// Each goal has all that is unwrapped for the one before it. Their numbers are stored.
const (
	// AnyBytes has one layer of gzip or zstd undone. It is for what weir only passes on, or another's code reads.
	AnyBytes Goal = iota
	// Records has zip archives opened too.
	Records
	// Text has workbooks, UTF-16 and lines that end in CR turned into lines of UTF-8.
	Text
	// Objects has a JSON array turned into a line for each element.
	Objects
	// Rows has the records of Avro and Parquet files taken out of their blocks and columns.
	Rows
)

// Reader is an agent that knows the goal of its input.
type Reader interface {
	Goal() Goal
}

// Unwrapper is a collector that is told the goal of its sources before its first scan.
type Unwrapper interface {
	UnwrapFor(Goal)
}

const (
	// startSize is how much of each layer is looked at.
	startSize = 16 << 10
	// maxLayers is enough for UTF-16 with CRs, in a gzip, in a zip archive.
	maxLayers = 5
)

// Unwrap returns the method of raw, and its content. A failure to read raw is an error of that.
func Unwrap(raw io.Reader, goal Goal) (method string, content io.Reader) {
	source := &watched{Reader: raw}
	content = source
	var layers []string
	for len(layers) < maxLayers && (goal > AnyBytes || layers == nil) {
		var start []byte
		start, content = peek(content)
		layer := detect(start, goal)
		if layer == "" {
			break
		}
		layers = append(layers, layer)
		content = unwrap(layer, content, source)
		if layer == layerAvro || layer == layerParquet { // which hold no other
			break
		}
	}
	return strings.Join(layers, within), content
}

// Open returns the content of raw, which may or may not be wrapped.
func Open(raw io.Reader, goal Goal) io.Reader {
	_, content := Unwrap(raw, goal)
	return content
}

// peek returns the start of a reader, and all of it.
func peek(r io.Reader) (start []byte, all io.Reader) {
	start, err := io.ReadAll(io.LimitReader(r, startSize))
	if err != nil {
		r = failed{err} // which it may not report again
	}
	return start, io.MultiReader(bytes.NewReader(start), r)
}

// failed is a reader of which every read fails.
type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }

// arrayOfObjects is not met by a line of a log, such as "[INFO] started".
var arrayOfObjects = regexp.MustCompile(`^\x{FEFF}?\s*\[\s*[{\]]`)

func detect(start []byte, goal Goal) (layer string) {
	has := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	switch {
	case has("\x1f\x8b\x08"):
		return layerGzip
	case has("\x28\xb5\x2f\xfd"):
		return layerZstd
	case goal >= Records && (has("PK\x03\x04") || has("PK\x05\x06")):
		return layerZip
	case goal >= Rows && has(avro.Magic):
		return layerAvro
	case goal >= Rows && has(parquetrows.Magic):
		return layerParquet
	case goal >= Text && has("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):
		return layerOffice
	case goal >= Text && (has("\xff\xfe") || has("\xfe\xff")):
		return layerUTF16
	case goal >= Objects && arrayOfObjects.Match(start):
		return layerArray
	case goal >= Text && endsInReturn(start):
		return layerReturns
	}
	return ""
}
