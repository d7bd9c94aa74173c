package control

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/weir/weir/internal/balance"
	"github.com/weir/weir/internal/store"
)

// The states in which a run ends.
const (
	Done    = "done"
	Stopped = "stopped"
	Failed  = "error"
)

// StateAfter returns the state and message of a run that cause has ended.
func StateAfter(cause error) (state, message string) {
	switch {
	case cause == nil:
		return Done, ""
	case errors.Is(cause, context.Canceled):
		return Stopped, ""
	}
	return Failed, cause.Error()
}

// Summary adds up the audits of batches.
type Summary struct {
	Batches int64 `json:"batches"`
	balance.Balance
	// Cancelled batches went to ECS whole. Their records are not counted in.
	Cancelled int64 `json:"cancelled"`
	// Outputs counts the things that were published in each place.
	Outputs map[string]int `json:"outputs,omitempty"`
}

// Add adds one batch.
func (s *Summary) Add(audit store.Audit) {
	s.Batches++
	s.Balance.Add(audit.Balance.Total)
	if audit.Cancelled != "" {
		s.Cancelled++
	}
	for _, location := range audit.Outputs {
		if s.Outputs == nil {
			s.Outputs = map[string]int{}
		}
		s.Outputs[filepath.Dir(location)]++
	}
}
