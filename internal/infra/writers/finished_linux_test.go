package writers_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/infra/writers"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReadFileWaitsForAWriterThatHasPaused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "rates.csv")
		writer, err := os.Create(path)
		must(t, err)
		_, err = writer.WriteString("44,0.1")
		must(t, err)
		if _, err := writers.ReadFile(t.Context(), path); !errors.Is(err, writers.ErrUnfinished) {
			t.Errorf("while it is open: %v", err)
		}

		time.AfterFunc(3*time.Second, func() {
			_, _ = writer.WriteString("5\n")
			_ = writer.Close()
		})
		content, err := writers.ReadFile(t.Context(), path)
		if string(content) != "44,0.15\n" || err != nil {
			t.Errorf("read %q, %v", content, err)
		}
	})
}

func TestAClosedFileNeedNotSettleUnlessAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "rates.csv")
		must(t, os.WriteFile(path, []byte("44"), 0o666))
		start := time.Now()
		must(t, writers.Await(t.Context(), path))
		if waited := time.Since(start); waited > 0 {
			t.Errorf("waited %v for a closed file", waited)
		}

		time.AfterFunc(time.Second, func() { _ = os.WriteFile(path, []byte("447"), 0o666) })
		must(t, writers.AwaitSettled(t.Context(), path))
		if waited := time.Since(start); waited < 3*time.Second {
			t.Errorf("settled after %v, though it changed after a second", waited)
		}
	})
}
