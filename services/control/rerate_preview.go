package control

import (
	"context"
	"maps"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
)

// earlierPreview returns what the preview that a re-rate names was asked, or nil if it names none.
func (s *Service) earlierPreview(ctx context.Context, scope batch.Scope, runs []int64) (*store.Rerate, error) {
	var asked *store.Rerate
	for _, id := range runs {
		preview, err := s.findRun(ctx, id)
		if err != nil {
			return nil, err
		}
		if preview.Scope != scope || preview.Preview == "" {
			return nil, conflict("run %d is no finished preview of %s", id, scope.Workflow())
		}
		asked = preview.Rerate
	}
	return asked, nil
}

// requireRatesAsPreviewed refuses a re-rate whose files, variables or tables are not those of its preview.
func (s *Service) requireRatesAsPreviewed(ctx context.Context, record *store.Run) error {
	if record.Rerate == nil || len(record.Rerate.Previewed) == 0 {
		return nil
	}
	for _, id := range record.Rerate.Previewed {
		preview, err := s.findRun(ctx, id)
		if err != nil {
			return err
		}
		if preview.RatesAs(record) && maps.Equal(preview.Tables, record.Tables) {
			return nil
		}
	}
	return conflict("the tables, files or variables of %s have changed since the preview; preview again", record.Scope.Workflow())
}
