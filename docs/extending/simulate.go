package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/pkg/agent"
)

type simulate struct {
	Days []string `yaml:"days" shorthand:"true" doc:"The dates to make up readings for."`
}

var simulateFactory = agent.Define("simulate", func(s simulate) simulate { return s })

func readingsOf(day string) string {
	return fmt.Sprintf("meter,at,wh\nm1,%s 16:00,20\nt9,%[1]s 16:00,1\nm1,%[1]s 17:00,30\nm2,%[1]s 18:00,900\n", day)
}

func (s simulate) Scan(_ context.Context, marks []agent.Mark) (scan agent.Scan, _ error) {
	for _, day := range s.Days {
		if !slices.ContainsFunc(marks, func(m agent.Mark) bool { return m.Key == day && m.Done }) {
			scan.Ready = append(scan.Ready, agent.Source{Key: day, Name: day, Size: int64(len(readingsOf(day)))})
		}
	}
	return scan, nil
}

func (simulate) Open(_ context.Context, source agent.Source) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(readingsOf(source.Key))), nil
}

func (simulate) Dispose(context.Context, agent.Source) error { return nil }
