package durable_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/weir/weir/internal/infra/durable"
)

func TestAColdWriteTakesAnyBufferAtAnyPlace(t *testing.T) {
	buffer := make([]byte, 100_001)
	rand.Read(buffer)
	for _, pieces := range [][][]byte{{buffer}, {buffer[1:]}, {buffer[:7], buffer}, {buffer[:8192], buffer, nil}} {
		file, err := durable.Create(filepath.Join(t.TempDir(), "page"))
		if err != nil {
			t.Fatal(err)
		}
		for _, piece := range pieces {
			if written, err := file.WriteCold(piece); written != len(piece) || err != nil {
				t.Fatalf("%d of %d bytes are written: %v", written, len(piece), err)
			}
		}
		err = file.Finish()
		stored, readErr := os.ReadFile(file.Path())
		if err := errors.Join(err, readErr); err != nil || !bytes.Equal(stored, bytes.Join(pieces, nil)) {
			t.Errorf("the file has %d other bytes: %v", len(stored), err)
		}
	}
}
