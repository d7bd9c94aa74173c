// Package agenttest runs an agent through its lifecycle on weir's own engine, with no
// workflow and no services, and checks the rules that exactly-once delivery rests on.
package agenttest

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Case is an agent, and the input of one batch.
type Case struct {
	Factory agent.Factory
	// Settings is YAML, as in a workflow. A path starts from the working folder.
	Settings string

	// Records is the input of an agent that takes records, and Bytes that of a decoder or
	// a [agent.ByteConsumer]. A collector has neither.
	Records []*udr.Record
	Bytes   []byte

	// Visible returns all that a forwarder's receiver can see, as any text that changes
	// when that does. An [agent.Forwarder] needs it. For an [agent.Sender] it is the claim
	// to be exactly-once.
	Visible func() (string, error)

	// The rest is what the agent finds round it.
	Realtime    bool
	Types       []*udr.Type
	Connections []agent.Connection
	Properties  map[string]string
}

// Result is what came of the batch. That of an [agent.Aggregator] includes closing all its keys.
type Result struct {
	// Records and Bytes are by route. A collector's sources are on its main route.
	Records map[string][]*udr.Record
	Bytes   map[string][]byte
	Rejects []udr.ErrorCode
	// Events holds the text of those that belong to the batch.
	Events                         []string
	Filtered, Duplicates, Deferred int64
	// Cancelled is the reason, if the agent cancelled the batch or panicked.
	Cancelled string
}

// Run returns what an agent makes of its input, or the first rule that it breaks. The
// batch must balance, and come out the same
//
//   - when the agent has been configured several times;
//   - after a Cleanup that had no Prepare before it, and after Cleanup twice;
//   - after an attempt that was cancelled when the agent had been given all its input;
//   - in a new value, after a crash that has left an attempt staged.
//
// A forwarder must show nothing before Publish, and is then asked to publish twice and to
// discard the attempts that lost, each time as a new value. Its receiver is left with the
// batch, once.
//
// A collector must scan twice with one result, open its sources as a new value, dispose of
// each twice, and not offer again what has committed. A listener cannot be run.
func Run(ctx context.Context, c Case) (Result, error) {
	r, err := newRig(ctx, c)
	if err != nil {
		return Result{}, err
	}
	var result Result
	switch r.construct().(type) {
	case agent.Listener:
		err = errors.New("a listener cannot be run without senders; call its Listen with an Intake of your own")
	case agent.Collector:
		result, err = r.collect()
	default:
		result, err = r.process()
	}
	if err = errors.Join(err, r.close()); err != nil {
		return result, fmt.Errorf("%s: %w", c.Factory.Kind(), err)
	}
	return result, nil
}

// text is the same for equal results.
func (r Result) text() string {
	return fmt.Sprintf("records %v, bytes %q, rejects %v, events %q, %d filtered, %d duplicates, %d deferred, cancelled %q",
		r.Records, r.Bytes, r.Rejects, r.Events, r.Filtered, r.Duplicates, r.Deferred, r.Cancelled)
}
