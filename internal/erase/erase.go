// Package erase replaces an identifier by a stand-in in all that weir keeps, so that records stay and
// still add up. Each change is atomic and may be made again. It must not know HTTP or how an
// agent encodes its state, and puts the identifier in no event or error.
package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/record/standin"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/usage"
	"github.com/weir/weir/pkg/client"
)

// Ledger is the part of the ledger that holds checkpoints and keyed state.
type Ledger interface {
	ledger.Reader
	ledger.Rewriter
	keyed.Reader
	keyed.Rewriter
}

// Layouts holds those of the aggregators whose state can be erased.
type Layouts []func(*standin.Replacer) standin.Layout

// Eraser carries out erasures, one at a time.
type Eraser struct {
	Store   store.Store
	Ledger  Ledger
	Usage   *usage.Keeper
	Layouts Layouts
	// InCluster means that Kafka, Redis and PostgreSQL keep the data.
	InCluster bool

	turn sync.Mutex
}

// The kinds of thing that are counted.
const (
	usageRows   = "usage"
	entries     = "entries"
	events      = "events"
	trails      = "trails"
	audits      = "audits"
	runs        = "runs"
	files       = "files"
	states      = "states"
	checkpoints = "checkpoints"
	archives    = "archives"
)

const (
	// maxPasses is how often all is read while work goes on that moves the value about.
	maxPasses = 4
	// maxLeft is the most that a result names.
	maxLeft = 50
)

// erasure is one at work.
type erasure struct {
	*Eraser
	replacer  *standin.Replacer
	traceKeys trail.KeyChange
	dry       bool
	found     map[string]int64
	// undelivered means that records have the stand-in which are yet to leave.
	undelivered bool
	archiveDirs map[string]bool
	// undecoded holds the entries whose bytes have got the stand-in with no regard to columns.
	undecoded []int64
	// dropped holds those that have lost bytes which could not be given one.
	dropped []int64

	// The rest belongs to the pass at hand. unsure means that it has changed something, or met a change.
	left   []string
	unsure bool
	// scopes holds the collectors of each.
	scopes map[batch.Scope][]string
}

// Erase erases an identifier, or shows what that would change.
func (er *Eraser) Erase(ctx context.Context, request client.Erase) (client.Erased, error) {
	identifier, err := standin.Identifier(request.Value)
	if err != nil {
		return client.Erased{}, refusal.Invalid("%v", err)
	}
	er.turn.Lock()
	defer er.turn.Unlock()

	e := &erasure{Eraser: er, dry: !request.Confirmed, found: map[string]int64{}, archiveDirs: map[string]bool{}}
	if err := e.begin(ctx, identifier); err != nil {
		return client.Erased{}, fmt.Errorf("record the erasure: %w", err)
	}
	e.traceKeys = trail.ReplacedKeys(e.replacer)
	e.replacer.Seen = e.noteTraceKey
	if err := e.carryOut(ctx); err != nil {
		return client.Erased{}, e.withoutValue(err)
	}
	return e.result(), nil
}

func (e *erasure) carryOut(ctx context.Context) error {
	if err := e.pass(ctx); err != nil || e.dry {
		return err
	}
	for passes := 1; e.unsure && passes < maxPasses; passes++ {
		if err := e.pass(ctx); err != nil {
			return err
		}
	}
	if e.unsure {
		e.leave("records with the value keep arriving; stop their source")
	}
	if err := e.end(ctx); err != nil {
		return fmt.Errorf("record the erasure: %w", err)
	}
	crashpoint.Reach(crashpoint.Erasing)
	if err := errors.Join(e.Ledger.Purge(ctx), e.Store.Purge(ctx)); err != nil {
		return fmt.Errorf("clear the databases' free pages: %w", err)
	}
	return nil
}

// pass goes the way that records do, so that none gets from a place which is yet to be read to one that has been.
func (e *erasure) pass(ctx context.Context) error {
	e.left = nil
	e.unsure = false
	clear(e.replacer.Spared)
	for _, step := range []struct {
		action string
		do     func(context.Context) error
	}{
		{"list the workflows", e.findScopes},
		{"find the fields that identify someone", e.findIdentifying},
		{"find the amounts", e.findAmounts},
		{"erase from ECS", e.eraseEntries},
		{"erase from keyed state", e.eraseState},
		{"wait for the batches under way", e.awaitBatches},
		{"erase from the checkpoints", e.eraseMarks},
		{"erase from the usage", e.eraseUsage},
		{"erase from the audit", e.eraseAudits},
		{"erase from the archives", e.eraseArchives},
		{"erase from the events and runs", e.eraseTexts},
		{"erase from the stored files", e.eraseFiles},
	} {
		if err := step.do(ctx); err != nil {
			return fmt.Errorf("%s: %w", step.action, err)
		}
	}
	e.leaveLongNumbers()
	return nil
}

// noteTraceKey has another pass look for a key that is more than the identifier, since only fingerprints of keys are kept.
func (e *erasure) noteTraceKey(text string) {
	if e.traceKeys.Add(e.replacer, text) {
		e.unsure = true
	}
}

// count notes things that have held the value.
func (e *erasure) count(kind string, things int) {
	if things > 0 {
		e.found[kind] += int64(things)
		e.unsure = true
		crashpoint.Reach(crashpoint.Erasing)
	}
}

// leave notes a place that still holds the value, or may. It gives a file its real name, so the note must never be stored.
func (e *erasure) leave(format string, args ...any) {
	what := fmt.Sprintf(format, args...)
	if len(e.left) < maxLeft && !slices.Contains(e.left, what) {
		e.left = append(e.left, what)
	}
}

// withoutValue is for an error that may name a file by the value.
func (e *erasure) withoutValue(cause error) error {
	err := errors.New(e.replacer.Text(cause.Error()))
	if retry.IsTransient(cause) {
		return retry.Transient(err)
	}
	return err
}
