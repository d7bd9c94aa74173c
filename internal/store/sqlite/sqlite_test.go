package sqlite_test

import (
	"path/filepath"
	"testing"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store {
		opened, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { opened.Close() })
		return opened
	})
}
