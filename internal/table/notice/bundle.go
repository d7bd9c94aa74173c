// Package notice knows the files in a folder of a carrier's notices: what their names
// say, and how they are kept as one content. It knows nothing of the rows in them.
package notice

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// File is one notice, as it arrived.
type File struct {
	Name    string
	Content []byte
}

// bundleMark starts a bundle, which is stored and so must never change. For each file there
// follow a line with its size and its quoted name, and then its bytes.
const bundleMark = "weir notices 1\n"

var errNoBundle = errors.New("the content is not that of a folder of notices")

// Bundle returns files as one content, which is the same in whatever order they come.
func Bundle(files []File) []byte {
	pieces := [][]byte{[]byte(bundleMark)}
	byName := func(a, b File) int { return strings.Compare(a.Name, b.Name) }
	for _, f := range slices.SortedFunc(slices.Values(files), byName) {
		pieces = append(pieces, fmt.Appendf(nil, "%d %+q\n", len(f.Content), f.Name), f.Content)
	}
	return slices.Concat(pieces...)
}

// Unbundle is the reverse of [Bundle]. The files share its memory.
func Unbundle(bundle []byte) (files []File, _ error) {
	rest, marked := bytes.CutPrefix(bundle, []byte(bundleMark))
	if !marked {
		return nil, errNoBundle
	}
	for len(rest) > 0 {
		head, body, _ := bytes.Cut(rest, []byte("\n"))
		digits, quoted, _ := strings.Cut(string(head), " ")
		size, sizeErr := strconv.Atoi(digits)
		name, nameErr := strconv.Unquote(quoted)
		if sizeErr != nil || nameErr != nil || size < 0 || size > len(body) {
			return nil, errNoBundle
		}
		files = append(files, File{name, body[:size:size]})
		rest = body[size:]
	}
	return files, nil
}
