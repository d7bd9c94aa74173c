package compression

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxElement is far more than a record may have.
const maxElement = 16 << 20

// elements gives each element of some JSON arrays a line.
type elements struct {
	limited *io.LimitedReader
	decoder *json.Decoder
	inArray bool
	count   int
	line    bytes.Buffer
}

func newElements(arrays io.Reader) *elements {
	limited := &io.LimitedReader{R: transform.NewReader(arrays, unicode.BOMOverride(transform.Nop))}
	return &elements{limited: limited, decoder: json.NewDecoder(limited)}
}

func (e *elements) Read(p []byte) (int, error) {
	for e.line.Len() == 0 {
		e.limited.N = maxElement
		switch err := e.next(); {
		case e.limited.N == 0:
			return 0, refusef("element %d of the array is larger than the limit of %d MiB", e.count+1, maxElement>>20)
		case errors.Is(err, io.EOF) && !e.inArray:
			return 0, io.EOF
		case errors.Is(err, io.EOF):
			return 0, fmt.Errorf("it ends after element %d", e.count)
		case err != nil:
			return 0, fmt.Errorf("after element %d: %w", e.count, err)
		}
	}
	return e.line.Read(p)
}

// next takes a bracket, or an element.
func (e *elements) next() error {
	if !e.inArray || !e.decoder.More() {
		token, err := e.decoder.Token()
		if err == nil && !e.inArray && token != json.Delim('[') {
			return errors.New("something other than an array follows the array")
		}
		e.inArray = e.inArray != (err == nil)
		return err
	}
	var element json.RawMessage
	if err := e.decoder.Decode(&element); err != nil {
		return err
	}
	e.count++
	return errors.Join(json.Compact(&e.line, element), e.line.WriteByte('\n'))
}
