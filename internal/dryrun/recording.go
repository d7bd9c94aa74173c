package dryrun

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weir/weir/internal/dryrun/diff"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// runSize is the memory for the records of one forwarder.
const runSize = 16 << 20

// identityMark parts the name of an aggregator from what tells its records apart.
const identityMark = "\x00"

// Recording is the records that the forwarders of a plan would have delivered, before any encoding.
type Recording struct {
	// Types holds the type of each forwarder's records.
	Types map[string]*udr.Type
	tapes map[string]*tape
}

// record replaces the forwarders of a plan, and keeps their records in the folder dir.
func record(plan *plan.Plan, dir string) *Recording {
	r := &Recording{Types: plan.Delivers(), tapes: map[string]*tape{}}
	aggregators := map[string]bool{}
	for _, holder := range plan.Logs() {
		aggregators[holder.Name] = holder.Folds
	}
	for i, name := range r.Forwarders() {
		r.tapes[name] = &tape{aggregators: aggregators, committed: map[int64]bool{}, spool: spool{path: filepath.Join(dir, "output-"+strconv.Itoa(i)), runSize: runSize}}
	}
	plan.ReplaceForwarders(func(name string) any { return &recorder{tape: cmp.Or(r.tapes[name], new(tape))} })
	return r
}

// Forwarders returns the names of those that deliver records, sorted.
func (r *Recording) Forwarders() []string { return slices.Sorted(maps.Keys(r.Types)) }

// Records yields those of a forwarder in the order of their origins, once the run has ended.
func (r *Recording) Records(forwarder string) iter.Seq2[*udr.Record, error] {
	return func(yield func(*udr.Record, error) bool) {
		for played, err := range r.tapes[forwarder].play() {
			if !yield(played.record, err) {
				return
			}
		}
	}
}

// tape is what one forwarder was given, in all attempts.
type tape struct {
	aggregators map[string]bool

	mu        sync.Mutex
	spool     spool
	attempts  int64
	committed map[int64]bool
	encoder   codec.Encoder
	// head encodes the type, which the records would otherwise each repeat.
	head, scratch []byte
}

func (t *tape) begin() (attempt int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.attempts++
	return t.attempts
}

func (t *tape) commit(attempt int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.committed[attempt] = true
}

func (t *tape) add(attempt int64, r *udr.Record) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var size int
	t.scratch, size = t.encoder.Append(t.scratch[:0], r)
	head, values := t.scratch[:len(t.scratch)-size], t.scratch[len(t.scratch)-size:]
	if t.head == nil {
		t.head = bytes.Clone(head)
	}
	return t.spool.add(keyed.Item{Records: attempt, Key: t.keyOf(r), Line: r.Origin.Line, Offset: r.Origin.Offset, Data: bytes.Clone(values)})
}

// keyOf leaves out a file's folder, since each version of a workflow may have a copy of the
// input. All the records of an aggregator have one origin, so their fields tell them apart.
func (t *tape) keyOf(r *udr.Record) string {
	key := r.Origin.Source
	if filepath.IsAbs(key) {
		return filepath.Base(key)
	} else if !t.aggregators[key] {
		return key
	}
	for i, field := range r.Type().Fields() {
		if kind := field.Type.Kind(); kind == udr.KindString || kind == udr.KindTime || kind == udr.KindIP || kind == udr.KindBytes {
			key += identityMark + r.At(i).String()
		}
	}
	return key
}

// played is a record with its place in the order.
type played struct {
	keyed.Item
	record *udr.Record
}

// play yields the records of the attempts that committed. A nil tape has none.
func (t *tape) play() iter.Seq2[played, error] {
	return func(yield func(played, error) bool) {
		if t == nil {
			return
		}
		var decoder codec.Decoder
		var whole []byte
		for item, err := range t.spool.sorted() {
			if err != nil {
				yield(played{}, err)
				return
			}
			if !t.committed[item.Records] {
				continue
			}
			whole = append(append(whole[:0], t.head...), item.Data...)
			decoded, err := decoder.Decode(whole)
			if err != nil {
				yield(played{}, err)
				return
			}
			source, _, _ := strings.Cut(item.Key, identityMark)
			decoded.Origin = udr.Origin{Source: source, Line: item.Line, Offset: item.Offset}
			if !yield(played{item, decoded}, nil) {
				return
			}
		}
	}
}

// recorder is a forwarder that delivers to a tape.
type recorder struct {
	forwarder
	tape    *tape
	attempt int64
	given   bool
	err     error
}

func (r *recorder) Prepare(agent.Batch) error {
	*r = recorder{tape: r.tape, attempt: r.tape.begin()}
	return nil
}

// Observe implements [plan.Observer].
func (r *recorder) Observe(record *udr.Record) {
	r.given = true
	r.err = cmp.Or(r.err, r.tape.add(r.attempt, record))
}

func (r *recorder) Consume(b agent.Batch, record *udr.Record) error {
	r.Observe(record)
	return r.ConsumeBytes(b, nil, 1)
}

func (r *recorder) ConsumeBytes(b agent.Batch, _ []byte, records int) error {
	b.Delivered(records)
	return r.err
}

func (r *recorder) Stage(agent.Batch) ([]agent.Staged, error) {
	if !r.given {
		return nil, nil
	}
	return []agent.Staged{{Note: strconv.AppendInt(nil, r.attempt, 10)}}, nil
}

func (r *recorder) Publish(_ context.Context, staged agent.Staged) (agent.Delivery, error) {
	attempt, err := strconv.ParseInt(string(staged.Note), 10, 64)
	r.tape.commit(attempt)
	return agent.Delivery{}, err
}

// Comparison is what a change does to the output of a workflow.
type Comparison struct {
	diff.Report
	Old Counts `json:"old"`
	New Counts `json:"new"`
	// SameInput is false if the two runs have read different sources.
	SameInput bool `json:"-"`
}

// Compare carries out two runs from [Recorded], and adds how their records differ.
func (c *Comparison) Compare(ctx context.Context, on Machine, before, after *Run) error {
	was, err := before.Complete(ctx, on)
	if err != nil {
		return fmt.Errorf("the old workflow: %w", err)
	}
	is, err := after.Complete(ctx, on)
	if err != nil {
		return fmt.Errorf("the new workflow: %w", err)
	}
	c.Old, c.New = was.Counts(), is.Counts()
	c.SameInput = slices.Equal(was.Checksums, is.Checksums)
	return pair(ctx, before.Recording, after.Recording, c.Add)
}

// pair gives add the records of two recordings that have one forwarder, one origin, and one
// place within that origin. A record that has no partner comes with nil.
func pair(ctx context.Context, before, after *Recording, add func(forwarder string, before, after *udr.Record)) error {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(before.Forwarders(), after.Forwarders()...)))) {
		if err := pairTapes(ctx, before.tapes[name], after.tapes[name], func(was, is *udr.Record) { add(name, was, is) }); err != nil {
			return err
		}
	}
	return nil
}

func pairTapes(ctx context.Context, before, after *tape, add func(before, after *udr.Record)) error {
	nextBefore, stop := iter.Pull2(before.play())
	defer stop()
	was, failure, more := nextBefore()
	for is, err := range after.play() {
		if err != nil {
			return err
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for ; more && failure == nil && byPlace(was.Item, is.Item) < 0; was, failure, more = nextBefore() {
			add(was.record, nil)
		}
		if failure != nil {
			return failure
		}
		if more && byPlace(was.Item, is.Item) == 0 {
			add(was.record, is.record)
			was, failure, more = nextBefore()
		} else {
			add(nil, is.record)
		}
	}
	for ; more && failure == nil; was, failure, more = nextBefore() {
		add(was.record, nil)
	}
	return failure
}
