package writers_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weir/weir/internal/infra/writers"
)

func TestFileIsOpenUntilItsWriterClosesIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "calls.csv")
	writer, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()

	if open, known := writers.Open(path); !open || !known {
		t.Errorf("with a writer: open %v, known %v", open, known)
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	if open, known := writers.Open(path); open || !known {
		t.Errorf("with only a reader: open %v, known %v", open, known)
	}
}

func TestNothingIsKnownOfWhatCannotBeLeased(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "missing")} {
		if _, known := writers.Open(path); known {
			t.Errorf("%s: known", path)
		}
	}
}
