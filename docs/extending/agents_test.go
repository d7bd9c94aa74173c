package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/weir/weir/pkg/agenttest"
	"github.com/weir/weir/pkg/udr"
)

func TestAgentsKeepTheRules(t *testing.T) {
	reading, _ := udr.ValueOf(Reading{Wh: 7})
	input, dir := []*udr.Record{reading.Record()}, t.TempDir()
	visible := func() (string, error) {
		names, err := filepath.Glob(filepath.Join(dir, "[^.]*"))
		return fmt.Sprint(names), err
	}
	for _, c := range []agenttest.Case{
		{Factory: simulateFactory, Settings: "[2026-03-01]"},
		{Factory: calibrateFactory, Settings: "limit: 10", Records: input},
		{Factory: accumulateFactory, Records: input},
		{Factory: dropFactory, Settings: dir, Records: input, Visible: visible},
	} {
		if result, err := agenttest.Run(t.Context(), c); err != nil || len(result.Rejects) > 0 || result.Cancelled != "" {
			t.Errorf("%+v, %v", result, err)
		}
	}
}
