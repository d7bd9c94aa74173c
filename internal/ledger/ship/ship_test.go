package ship

import (
	"testing"
	"time"

	"github.com/weir/weir/internal/ledger"
)

func TestNoSecondProcessorIsAskedWhileAPublicationShowsLife(t *testing.T) {
	tracked := tracking{committed: true} // as after a crash
	isDue := func(publisher string) bool {
		tracked.due = time.Time{} // as if a lease's time had passed
		return tracked.observe(ledger.Txn{State: ledger.Committed, Publications: map[int]ledger.Publication{0: {Publisher: publisher}}})
	}
	if !isDue("a") || isDue("b") || !isDue("b") {
		t.Error("a batch is due at first, and then only once its publication stands still")
	}
}
