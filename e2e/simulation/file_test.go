package simulation

import (
	"bytes"
	"compress/gzip"
	"os"
	"slices"
	"strings"
)

// A file is one that was put in the input folder. weir may have taken it away since.
type file struct {
	name   string
	stream *stream
	// content is what it holds once its writer is done, and size how much of that it has now.
	content []byte
	size    int
	// writer is set while the file is held open.
	writer *os.File
	// part says that it is a copy that broke off for good.
	part bool
}

func (f *file) unfinished() bool {
	return f.size < len(f.content)
}

func (f *file) compressed() bool {
	return strings.HasSuffix(f.name, ".gz")
}

func (f *file) close() {
	if f.writer != nil {
		_ = f.writer.Close() // each write was checked
		f.writer = nil
	}
}

// create starts an empty file, over any that has the name.
func (w *world) create(name string, s *stream, text []byte) *file {
	w.forget(name)
	f := &file{name: name, stream: s, content: text}
	if f.compressed() {
		f.content = w.compress(text)
	}
	s.names = append(s.names, name)
	w.files = append(w.files, f)
	w.write(w.in(name), nil)
	return f
}

// fill writes a file up to size. If weir has taken away what a closed file held, that is sent again.
func (w *world) fill(f *file, size int, keepOpen bool) {
	var err error
	if f.writer == nil {
		if !w.exists(f) {
			w.tell("  %s is gone, and is sent from its start", f.name)
			f.size = 0
		}
		f.writer, err = os.OpenFile(w.in(f.name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		w.must(err)
	}
	_, err = f.writer.Write(f.content[f.size:size])
	w.must(err)
	f.size = size
	if w.exists(f) {
		w.age(w.in(f.name))
	}
	if !keepOpen {
		f.close()
	}
	if f.compressed() {
		return
	}
	f.stream.written = max(f.stream.written, size)
	if !keepOpen {
		f.stream.closedAt(size)
	}
}

// put writes a closed file with the first size bytes of a stream.
func (w *world) put(name string, s *stream, size int) *file {
	f := w.create(name, s, s.text[:size])
	f.part = size < len(s.text)
	w.fill(f, len(f.content), false)
	s.written = max(s.written, size)
	s.closedAt(size)
	return f
}

func (w *world) move(f *file, name string) {
	w.tell("mv %s %s", f.name, name)
	w.must(os.Rename(w.in(f.name), w.in(name)))
	w.forget(name)
	f.name = name
	f.stream.names = append(f.stream.names, name)
}

func (w *world) forget(name string) {
	w.files = slices.DeleteFunc(w.files, func(f *file) bool { return f.name == name })
}

// named returns nil if no file has the name.
func (w *world) named(name string) *file {
	if i := slices.IndexFunc(w.files, func(f *file) bool { return f.name == name }); i >= 0 {
		return w.files[i]
	}
	return nil
}

func (w *world) exists(f *file) bool {
	_, err := os.Stat(w.in(f.name))
	return err == nil
}

// freshName matches the workflow's pattern, and may sort before or after any other.
func (w *world) freshName() string {
	return w.unique(pick(w, []string{"a", "z"})) + w.flow.format.extension
}

func (w *world) compress(text []byte) []byte {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(text)
	w.must(err)
	w.must(packer.Close())
	return packed.Bytes()
}

// A piece is how much a file had when a run began.
type piece struct {
	file *file
	size int
}

// notePieces comes before each run. weir closes the entry of a piece only if it sees that go on.
func (w *world) notePieces() {
	for name, p := range w.pieces {
		now := w.named(name)
		isResent := now != nil && now.stream == p.file.stream && now.size >= p.size
		if !isResent && !slices.Contains(w.files, p.file) {
			w.brokenOff[name] = true
		}
	}
	for _, f := range w.files {
		if f.unfinished() && f.writer == nil {
			w.pieces[f.name] = piece{f, f.size}
		}
	}
}

// forgetPieces comes after a run that has seen every file.
func (w *world) forgetPieces() {
	clear(w.pieces)
	w.notePieces()
}
