package sqlite_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/weir/weir/internal/ledger/ledgertest"
	"github.com/weir/weir/internal/ledger/sqlite"
)

func TestConformance(t *testing.T) {
	ledgertest.Run(t, func(t *testing.T, now func() time.Time) func() ledgertest.Ledger {
		path := filepath.Join(t.TempDir(), "ledger.db")
		return func() ledgertest.Ledger {
			opened, err := sqlite.Open(t.Context(), path, now)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { opened.Close() })
			return opened
		}
	})
}
