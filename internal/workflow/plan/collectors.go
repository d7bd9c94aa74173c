package plan

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
)

// survive turns a panic into an error, where there is no batch to cancel.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the agent panicked: %v", cause)
	}
}

// Collector is a collecting agent of a plan. Its methods survive the agent's panics.
type Collector struct {
	Name string
	agent.Collector
}

// Collectors returns the plan's collectors.
func (p *Plan) Collectors() []Collector {
	var all []Collector
	for _, n := range p.Nodes {
		if collector, collects := n.First.(agent.Collector); collects {
			all = append(all, Collector{n.Name, collector})
		}
	}
	return all
}

// Scan implements [agent.Collector].
func (c Collector) Scan(ctx context.Context, marks []agent.Mark) (_ agent.Scan, err error) {
	defer survive(&err)
	scan, err := c.Collector.Scan(ctx, marks)
	// The ledger would store such a key as another, and then not know the source again.
	if i := slices.IndexFunc(scan.Ready, func(s agent.Source) bool { return !utf8.ValidString(s.Key) }); i >= 0 {
		return agent.Scan{}, fmt.Errorf("the agent gave a source the key %q, which is not UTF-8", scan.Ready[i].Key)
	}
	return scan, err
}

// Open implements [agent.Collector].
func (c Collector) Open(ctx context.Context, s agent.Source) (_ io.ReadCloser, err error) {
	defer survive(&err)
	source, err := c.Collector.Open(ctx, s)
	if err != nil {
		return nil, err
	}
	return sturdyReader{source}, nil
}

// Dispose implements [agent.Collector].
func (c Collector) Dispose(ctx context.Context, s agent.Source) (err error) {
	defer survive(&err)
	return c.Collector.Dispose(ctx, s)
}

// DisposeIfRead implements [CarefulDisposer] for any collector.
func (c Collector) DisposeIfRead(ctx context.Context, s agent.Source, end agent.Position) (err error) {
	defer survive(&err)
	if careful, compares := c.Collector.(CarefulDisposer); compares {
		return careful.DisposeIfRead(ctx, s, end)
	}
	return c.Collector.Dispose(ctx, s)
}

type sturdyReader struct{ io.ReadCloser }

func (r sturdyReader) Read(p []byte) (_ int, err error) {
	defer survive(&err)
	return r.ReadCloser.Read(p)
}

func (r sturdyReader) Close() (err error) {
	defer survive(&err)
	return r.ReadCloser.Close()
}

// Listeners returns the plan's listeners, by name.
func (p *Plan) Listeners() map[string]agent.Listener {
	all := map[string]agent.Listener{}
	for _, n := range p.Nodes {
		if listener, listens := n.First.(agent.Listener); listens {
			all[n.Name] = sturdyListener{listener}
		}
	}
	return all
}

type sturdyListener struct{ agent.Listener }

func (l sturdyListener) Listen(ctx context.Context, intake agent.Intake) (err error) {
	defer survive(&err)
	return l.Listener.Listen(ctx, intake)
}

// Recaller returns the collector of that name, or nil unless it can read a source again.
func (p *Plan) Recaller(name string) agent.Recaller {
	if n := p.Find(name); n != nil && is[agent.Recaller](n.First) {
		return sturdyRecaller{n.First.(agent.Recaller)}
	}
	return nil
}

type sturdyRecaller struct{ agent.Recaller }

func (r sturdyRecaller) Places(ctx context.Context, s agent.Source) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		more := true
		err := func() (err error) {
			defer survive(&err)
			r.Recaller.Places(ctx, s)(func(place string, err error) bool { more = more && yield(place, err); return more })
			return nil
		}()
		if err != nil && more {
			yield("", err)
		}
	}
}

func (r sturdyRecaller) Reopen(ctx context.Context, place string) (_ io.ReadCloser, err error) {
	defer survive(&err)
	return r.Recaller.Reopen(ctx, place)
}

// Goal returns how far the sources of a collector are unwrapped, which is up to its decoder.
func (p *Plan) Goal(collector string) wrapping.Goal {
	if n := p.Find(collector); n != nil && len(n.Outputs) > 0 {
		for _, next := range n.Outputs[agent.Main].To {
			if decoder, knows := next.First.(wrapping.Reader); knows {
				return decoder.Goal()
			}
		}
	}
	return wrapping.AnyBytes
}

func (p *Plan) tellGoals() {
	for _, n := range p.Nodes {
		if collector, unwraps := n.First.(wrapping.Unwrapper); unwraps {
			collector.UnwrapFor(p.Goal(n.Name))
		}
	}
}

// Surveyor is a collector of a folder, whose scan has no effects and may be made from anywhere.
type Surveyor interface {
	// PassedOver returns the first files in it that a scan will not take, and that have not been read, by name.
	PassedOver(scan agent.Scan, marks []agent.Mark) (reasons map[string]string, _ error)
	// IsElsewhere reports whether a source is still there, but in a folder that is not the collector's.
	IsElsewhere(source string) bool
}
