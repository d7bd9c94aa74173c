package courier

import (
	"testing"
	"time"

	"github.com/weir/weir/internal/ledger"
)

func TestNoSecondProcessorIsAskedWhileAPublicationShowsLife(t *testing.T) {
	var tracked tracking
	isDue := func(publisher string) bool {
		tracked.due = time.Time{} // as if a lease's time had passed
		return tracked.observe(ledger.Batch{State: ledger.Committed, Publications: map[int]ledger.Publication{0: {Publisher: publisher}}})
	}
	if isDue("a") || isDue("b") || !isDue("b") {
		t.Error("a batch is due again only once its publication stands still")
	}
}
