package ownagents

import (
	"context"
	"io"
	"strings"

	"github.com/weir/weir/pkg/agent"
)

// ticker is an outsider's collector. It has one source, and cannot go on from its middle.
type ticker struct{}

const ticks = "id\na\nb\nc\n"

func (ticker) Scan(_ context.Context, marks []agent.Mark) (agent.Scan, error) {
	if len(marks) > 0 {
		return agent.Scan{Idle: "the tape has been read"}, nil
	}
	return agent.Scan{Ready: []agent.Source{{Key: "tape", Name: "tape", Size: int64(len(ticks))}}}, nil
}

func (ticker) Open(context.Context, agent.Source) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(ticks)), nil
}

func (ticker) Dispose(context.Context, agent.Source) error { return nil }
