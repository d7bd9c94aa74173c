package e2e

import (
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

func TestLong_AVersionRunsWithoutTheSharedFolder(t *testing.T) {
	t.Parallel()
	scenario.Run(t, "imports", newMachine(t), bin)
}
