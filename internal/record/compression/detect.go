package compression

import (
	"bytes"
	"io"
	"regexp"
	"strings"

	"github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/internal/record/parquetrows"
	"github.com/weir/weir/internal/record/wrapping"
)

const (
	// startSize is how much of each layer is looked at.
	startSize = 16 << 10
	// maxLayers is enough for UTF-16 with CRs, in a gzip, in a zip archive.
	maxLayers = 5
)

// Unwrap returns the method of raw, and its content. A failure to read raw is an error of that.
func Unwrap(raw io.Reader, goal wrapping.Goal) (method string, content io.Reader) {
	source := &watched{Reader: raw}
	content = source
	var layers []string
	for len(layers) < maxLayers && (goal > wrapping.AnyBytes || layers == nil) {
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
func Open(raw io.Reader, goal wrapping.Goal) io.Reader {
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

func detect(start []byte, goal wrapping.Goal) (layer string) {
	has := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	switch {
	case has("\x1f\x8b\x08"):
		return layerGzip
	case has("\x28\xb5\x2f\xfd"):
		return layerZstd
	case goal >= wrapping.Records && (has("PK\x03\x04") || has("PK\x05\x06")):
		return layerZip
	case goal >= wrapping.Rows && has(avro.Magic):
		return layerAvro
	case goal >= wrapping.Rows && has(parquetrows.Magic):
		return layerParquet
	case goal >= wrapping.Text && has("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):
		return layerOffice
	case goal >= wrapping.Text && (has("\xff\xfe") || has("\xfe\xff")):
		return layerUTF16
	case goal >= wrapping.Objects && arrayOfObjects.Match(start):
		return layerArray
	case goal >= wrapping.Text && endsInReturn(start):
		return layerReturns
	}
	return ""
}
