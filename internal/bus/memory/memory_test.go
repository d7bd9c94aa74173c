package memory_test

import (
	"testing"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/bus/bustest"
	"github.com/weir/weir/internal/bus/memory"
)

func TestConformance(t *testing.T) {
	bustest.Run(t, func(*testing.T) bus.Bus { return memory.New() })
}
