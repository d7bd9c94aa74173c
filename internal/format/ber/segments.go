package ber

import (
	"errors"
	"fmt"

	"github.com/weir/weir/internal/format/asn1"
)

// maxSegmentDepth is how deep the segments of a string may nest. Encoders use one level.
const maxSegmentDepth = 16

// joinSegments returns the contents that a constructed string would have in one piece.
func (w *workspace) joinSegments(segment asn1.Tag, contents string) (string, error) {
	if segment == 0 {
		return "", errors.New("expected a primitive element; if the equipment bends the type, override the field")
	}
	joined := w.scratch
	if segment == bitSegment {
		joined = append(joined, 0)
	}
	joined, err := appendSegments(joined, segment, contents, maxSegmentDepth)
	return w.keep(joined), err
}

func appendSegments(joined []byte, segment asn1.Tag, contents string, depthLeft int) ([]byte, error) {
	for contents != "" {
		e, err := cutElement(contents)
		contents = contents[len(e.whole):]
		switch {
		case err != nil:
		case e.tag != segment:
			err = fmt.Errorf("a constructed string is made of %s, not %s; if the equipment bends the type, override the field", segment, e.tag)
		case e.isConstructed() && depthLeft == 1:
			err = fmt.Errorf("segments nest deeper than the limit of %d", maxSegmentDepth)
		case e.isConstructed():
			joined, err = appendSegments(joined, segment, e.contents(), depthLeft-1)
		case segment != bitSegment:
			joined = append(joined, e.contents()...)
		case joined[0] != 0:
			err = errors.New("only the last segment of a BIT STRING may have unused bits")
		default:
			if _, err = countBits(e.contents()); err == nil {
				joined = append(joined, e.contents()[1:]...)
				joined[0] = e.contents()[0]
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return joined, nil
}
