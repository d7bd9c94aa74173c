package run

import (
	"errors"
	"sync"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/engine"
)

// pipelines holds those of a run that nobody is using.
type pipelines struct {
	mu   sync.Mutex
	idle []*engine.Pipeline
	// retired counts the changes of the tables.
	retired int
}

// Pipeline lends one for a kind of batch, until giveBack is called.
func (r *Run) Pipeline(kind batch.Kind) (_ *engine.Pipeline, giveBack func() error, err error) {
	if kind == batch.KindCorrection {
		pipeline, err := engine.NewForCorrections(r.Workflow.Plan)
		return pipeline, func() error { return pipeline.Close() }, err
	}
	pipeline, retired := r.pipelines.take()
	if pipeline == nil {
		pipeline, err = engine.New(r.Workflow.Plan)
	}
	return pipeline, func() error {
		if r.pipelines.put(pipeline, retired) {
			return nil
		}
		return pipeline.Close()
	}, err
}

// take returns nil if none is idle.
func (p *pipelines) take() (pipeline *engine.Pipeline, retired int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		pipeline, p.idle = p.idle[last], p.idle[:last]
	}
	return pipeline, p.retired
}

// put refuses a pipeline that was taken before the last change of the tables.
func (p *pipelines) put(pipeline *engine.Pipeline, retired int) (kept bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if retired == p.retired {
		p.idle = append(p.idle, pipeline)
	}
	return retired == p.retired
}

// retire has later batches use new ones, since a script may have kept a table's row.
func (p *pipelines) retire() (err error) {
	p.mu.Lock()
	old := p.idle
	p.idle = nil
	p.retired++
	p.mu.Unlock()
	for _, pipeline := range old {
		err = errors.Join(err, pipeline.Close())
	}
	return err
}
