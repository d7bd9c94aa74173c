package kafka

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/record/stream"
)

func FuzzAMessageIsExactlyOneLine(f *testing.F) {
	for _, message := range []string{"", "\r\n", "\ufeff ", "\xff\xfe", "a\rb", "a\n\n", "{\n}", "{}\n{}", "\x1a"} {
		f.Add([]byte(message))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		text := appendLine(nil, 7, message)
		reader := lines.NewReader(stream.New(bytes.NewReader(text)), 0, lines.State{})
		if _, err := reader.Next(); err != nil {
			t.Fatalf("%q has no line: %v", text, err)
		}
		reader.Skip()
		if _, err := reader.Next(); !errors.Is(err, io.EOF) {
			t.Fatalf("%q has more than one line", text)
		}
	})
}
