package agenttest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

// collect checks a collector. Each step has a new value, as if the last had crashed.
func (r *rig) collect() (result Result, err error) {
	ready, err := r.scan(false, nil)
	if err != nil {
		return result, err
	}
	again, err := r.scan(true, nil)
	if err != nil {
		return result, fmt.Errorf("after a second Configure: %w", err)
	} else if !slices.EqualFunc(ready, again, func(a, b agent.Source) bool { return a.Key == b.Key && a.Size == b.Size }) {
		return result, fmt.Errorf("with nothing committed, one scan found %+v and the next %+v", ready, again)
	}
	var marks []agent.Mark
	result.Bytes = map[string][]byte{}
	for _, source := range ready {
		content, end, err := r.take(source)
		if err != nil {
			return result, fmt.Errorf("the source %s: %w", source.Name, err)
		}
		result.Bytes[agent.MainRoute] = append(result.Bytes[agent.MainRoute], content...)
		marks = append(marks, agent.Mark{Key: source.Key, Name: source.Name, Time: now, Note: source.Note, Position: end, Done: true})
	}
	later, err := r.scan(false, marks)
	for _, source := range later {
		if slices.ContainsFunc(ready, func(taken agent.Source) bool {
			return taken.Key == source.Key && taken.From.Offset == source.From.Offset
		}) {
			return result, fmt.Errorf("the source %s is offered again after its commit", source.Name)
		}
	}
	return result, err
}

func (r *rig) newCollector(reconfigure bool) (plan.Collector, error) {
	p, err := r.start(reconfigure)
	if err != nil {
		return plan.Collector{}, err
	}
	return plan.Collector{Collector: p.value.(agent.Collector)}, nil
}

func (r *rig) scan(reconfigure bool, marks []agent.Mark) ([]agent.Source, error) {
	collector, err := r.newCollector(reconfigure)
	if err != nil {
		return nil, err
	}
	scan, err := collector.Scan(r.ctx, marks)
	return scan.Ready, err
}

// take reads a source as two attempts do, and disposes of it.
func (r *rig) take(source agent.Source) (content []byte, end agent.Position, err error) {
	raw, err := r.read(source)
	if err != nil {
		return nil, end, err
	}
	if again, err := r.read(source); err != nil {
		return nil, end, fmt.Errorf("in a second attempt: %w", err)
	} else if !bytes.Equal(raw, again) {
		return nil, end, errors.New("a second attempt reads other bytes")
	}
	in := stream.New(compression.NewReader(source.Compression, bytes.NewReader(raw)))
	if content, err = io.ReadAll(in); err != nil {
		return nil, end, err
	}
	for _, turn := range []string{"Dispose", "a second Dispose"} {
		collector, err := r.newCollector(false)
		if err == nil {
			err = collector.Dispose(r.ctx, source)
		}
		if err != nil {
			return nil, end, fmt.Errorf("in %s: %w", turn, err)
		}
	}
	return content, in.Position(nil), nil
}

func (r *rig) read(source agent.Source) ([]byte, error) {
	collector, err := r.newCollector(false)
	if err != nil {
		return nil, err
	}
	opened, err := collector.Open(r.ctx, source)
	if err != nil {
		return nil, err
	}
	raw, err := io.ReadAll(opened)
	if err == nil && int64(len(raw)) != source.Size {
		err = fmt.Errorf("its Size is %d, but Open gave %d bytes", source.Size, len(raw))
	}
	return raw, errors.Join(err, opened.Close())
}
