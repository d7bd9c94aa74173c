package agenttest

import (
	"errors"
	"fmt"

	"github.com/weir/weir/pkg/agent"
)

// process checks an agent that works on batches.
func (r *rig) process() (Result, error) {
	if _, stages := r.construct().(agent.Forwarder); stages && r.Visible == nil {
		return Result{}, errors.New("the case of a forwarder needs Visible")
	}
	before, err := r.visible()
	if err != nil {
		return Result{}, err
	}
	p, err := r.start(false)
	if err != nil {
		return Result{}, err
	}
	winner, want, err := p.try(noMishap)
	if err != nil {
		return want, err
	}
	for _, ordeal := range []struct {
		when    string
		undergo func() error
	}{
		{"in a second attempt", func() error { return nil }},
		{"after Cleanup without Prepare", func() error { return p.suffer(failedPrepare) }},
		{"after Cleanup twice", func() error { return p.cleanAgain() }},
		{"after a cancelled attempt", func() error { return p.suffer(cancelledAtEnd) }},
		{"after a second Configure", func() (err error) { p, err = r.start(true); return err }},
		{"after a crash", func() (err error) { p, err = r.start(false); return err }},
	} {
		var got Result
		if err = ordeal.undergo(); err == nil {
			winner, got, err = p.try(noMishap)
		}
		if err == nil && got.text() != want.text() {
			err = fmt.Errorf("the batch comes out differently:\n  first %s\n  then  %s", want.text(), got.text())
		}
		if err != nil {
			return want, fmt.Errorf("%s: %w", ordeal.when, err)
		}
	}
	if err := r.requireVisible(before, "output is visible before it is published"); err != nil {
		return want, err
	}
	return want, r.deliver(winner, before, &want)
}

// suffer makes an attempt that fails for no fault of the agent's.
func (p *process) suffer(m mishap) error {
	_, _, err := p.try(m)
	// The engine joins the errors of the later phases to the first.
	return withoutUpstream(err)
}

func withoutUpstream(err error) (rest error) {
	joined, several := err.(interface{ Unwrap() []error })
	if !several && !errors.Is(err, errUpstream) {
		return err
	}
	for i := 0; several && i < len(joined.Unwrap()); i++ {
		rest = errors.Join(rest, withoutUpstream(joined.Unwrap()[i]))
	}
	return rest
}

func (p *process) cleanAgain() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the agent panicked: %v", cause)
		}
	}()
	if cleaner, cleans := p.value.(agent.Cleaner); cleans {
		return cleaner.Cleanup()
	}
	return nil
}
