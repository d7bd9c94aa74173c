package standin

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
)

var (
	// sums names the members that hold amounts, as strings.
	sums = []string{"totals", "sums"}
	// blobs names those that hold bytes, as base64. Within them any string may.
	blobs = []string{"state", "resume", "note"}
)

// digestHead is the part of a stored XXH64 that comes before the last bytes which it has taken in.
const digestHead = 44

// JSON replaces the identifier in the strings of a document that may change, and leaves all else byte for byte.
// It looks into base64 too. may is given the names that lead to a string. isLeft means that another string holds it.
func (r *Replacer) JSON(document []byte, may func(path []string) bool) (_ []byte, isLeft bool, _ error) {
	hasBlob := slices.ContainsFunc(blobs, func(name string) bool { return bytes.Contains(document, []byte(`"`+name+`":`)) })
	hasEscapes := bytes.Contains(document, []byte(`\\`))
	if !hasBlob && !hasEscapes && !r.isSpeltIn(document) {
		return document, false, nil
	}
	w := &walk{Replacer: r, may: may}
	replaced, err := w.document(document)
	return replaced, w.isLeft, err
}

// walk is one pass through a document, and through those that it holds as base64.
type walk struct {
	*Replacer
	may    func(path []string) bool
	path   []string
	isLeft bool
}

// splice is a document that is copied up to each string that changes.
type splice struct {
	*json.Decoder
	from, to []byte
	copied   int
}

func (w *walk) document(from []byte) ([]byte, error) {
	s := &splice{Decoder: json.NewDecoder(bytes.NewReader(from)), from: from}
	s.UseNumber()
	err := w.value(s)
	return append(s.to, from[s.copied:]...), err
}

func (w *walk) value(s *splice) error {
	start := int(s.InputOffset())
	token, err := s.Token()
	switch token := token.(type) {
	case json.Delim:
		return w.members(s, token == '{')
	case string:
		if replaced := w.text(token); replaced != token {
			quoted, _ := json.Marshal(replaced) // any string can be
			start += bytes.IndexByte(s.from[start:], '"')
			s.to = append(append(s.to, s.from[s.copied:start]...), quoted...)
			s.copied = int(s.InputOffset())
		}
	}
	return err
}

func (w *walk) members(s *splice, areNamed bool) error {
	depth := len(w.path)
	for s.More() {
		if areNamed {
			token, err := s.Token()
			if err != nil {
				return err
			}
			name, _ := token.(string)
			w.isLeft = w.isLeft || w.Text(name) != name
			w.path = append(w.path, name)
		}
		if err := w.value(s); err != nil {
			return err
		}
		w.path = w.path[:depth]
	}
	_, err := s.Token()
	return err
}

func (w *walk) isWithin(names []string) bool {
	return slices.ContainsFunc(w.path, func(name string) bool { return slices.Contains(names, name) })
}

func (w *walk) text(text string) string {
	if w.isWithin(sums) {
		return text
	}
	replaced := w.Text(text)
	if replaced != text || !w.isWithin(blobs) {
		return w.choose(text, replaced)
	}
	blob, err := base64.StdEncoding.Strict().DecodeString(text)
	switch {
	case err != nil || base64.StdEncoding.EncodeToString(blob) != text:
		return text
	case bytes.HasPrefix(blob, []byte("{")) && json.Valid(blob):
		blob, _ = w.document(blob) // it is valid
		return base64.StdEncoding.EncodeToString(blob)
	case bytes.HasPrefix(blob, []byte("xxh")) && len(blob) > digestHead:
		w.Bytes(blob[digestHead:])
	default:
		w.Bytes(blob)
	}
	return w.choose(text, base64.StdEncoding.EncodeToString(blob))
}

func (w *walk) choose(text, replaced string) string {
	if replaced != text && !w.may(w.path) {
		w.isLeft = true
		return text
	}
	return replaced
}
