package compression

import (
	"io"
	"path"

	"github.com/weir/weir/internal/record/avro"
)

// IsAvro reports whether a method gives the records of an Avro file, each before that file's sync marker.
func IsAvro(method string) bool { return path.Base(method) == layerAvro }

// WithMarker returns such content as it would be if its writer had drawn another marker.
// Once any of that has been read, own returns the marker that it has.
func WithMarker(content io.Reader, marker string) (_ io.Reader, own func() string) {
	source := &watched{Reader: content}
	r := &reader{layer: layerAvro, wrapped: watched{Reader: source}, source: source}
	records := avro.SplitWith(&r.wrapped, marker)
	r.content = records
	return r, records.Sync
}
