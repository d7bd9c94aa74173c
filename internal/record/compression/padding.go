package compression

import (
	"bufio"
	"bytes"
	"io"
)

// UnwrapFile is [Unwrap] for a file whose end can be seen. Text that ends in NUL bytes is read without
// those, so that a file which was made at its full size is continued as it is filled.
func UnwrapFile(file *io.SectionReader, goal Goal) (method string, content io.Reader) {
	method, content = Unwrap(file, goal)
	if method != "" || goal < Text || file.Size() == 0 {
		return method, content
	}
	last := []byte{1}
	if _, err := file.ReadAt(last, file.Size()-1); err != nil || last[0] != 0 { // an error comes again when the file is read
		return method, content
	}
	return layerPadding, NewReader(layerPadding, content)
}

// unpadded holds back NUL bytes until another follows them.
type unpadded struct {
	text    *bufio.Reader
	pending int
}

func (u *unpadded) Read(p []byte) (int, error) {
	for {
		if _, err := u.text.Peek(1); err != nil {
			return 0, err
		}
		ahead, _ := u.text.Peek(u.text.Buffered())
		switch text := bytes.TrimRight(ahead, "\x00"); {
		case len(text) == 0:
			u.pending += len(ahead)
			_, _ = u.text.Discard(len(ahead)) // they are buffered
		case u.pending > 0:
			n := min(u.pending, len(p))
			clear(p[:n])
			u.pending -= n
			return n, nil
		default:
			return u.text.Discard(copy(p, text))
		}
	}
}
