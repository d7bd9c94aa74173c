package table

import (
	"bytes"
	"fmt"
)

// text is a file of a table, unwrapped.
type text struct {
	content []byte
	isText  bool
}

// textIn takes content that has been read once, and so can be unwrapped.
func (s *source) textIn(content []byte) text {
	if s.workbook {
		return text{}
	}
	content, _ = s.unwrap(content)
	return text{content, bytes.IndexByte(content, 0) < 0}
}

func (c text) doubtOfLastLine(before text) string {
	if line, cut := c.cutLine(before); cut {
		return fmt.Sprintf("ends in %q with no line end, so its last cell may be cut short", line)
	}
	return ""
}

// cutLine returns a last line that has no line end, if the earlier content gives reason to doubt it.
func (c text) cutLine(before text) (_ []byte, cut bool) {
	last := lastLine(c.content)
	// A closing quote or bracket shows that the cell is whole.
	if !c.isText || !before.isText || len(last) == 0 || bytes.ContainsAny(last[len(last)-1:], `"}]>`) {
		return nil, false
	}
	cut = len(lastLine(before.content)) == 0 // its writer ends lines
	for line := range bytes.Lines(before.content) {
		line = bytes.TrimRight(line, "\r\n")
		if bytes.Equal(line, last) {
			return nil, false
		}
		cut = cut || bytes.HasPrefix(line, last)
	}
	return last, cut
}

// lastLine returns what follows the last line end.
func lastLine(content []byte) []byte {
	return content[bytes.LastIndexAny(content, "\r\n")+1:]
}
