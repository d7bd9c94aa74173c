// Package gaps keeps the account of what is missing from a workflow's input. It follows the audit in the order
// in which batches were claimed, so only what has committed counts, and that once. It lists each gap as unread
// input. It must not know how an agent finds its numbers.
package gaps

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/sequence/watch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
)

// grace is how long a number may lag in a run that watches, as when senders overtake each other.
const grace = 2 * time.Second

// AreWatched reports whether any agent of a plan looks for gaps.
func AreWatched(p *plan.Plan) bool { return len(watchers(p)) > 0 }

func watchers(p *plan.Plan) map[string]watch.Agent {
	all := map[string]watch.Agent{}
	for _, n := range p.Nodes {
		if w, watches := n.First.(watch.Agent); watches && (w.Numbering() != nil || w.Timetables() != nil) {
			all[n.Name] = w
		}
	}
	return all
}

// Reviewer brings the gaps of a run's scope up to date. Any number may do so at once.
type Reviewer struct {
	Cache *run.Cache
	Run   *run.Run
}

// Close closes the gaps that have been filled, and names none.
func (r Reviewer) Close(ctx context.Context) error { return r.review(ctx, horizon{}) }

// During is for a run that watches, and has read all that was there until a time.
func (r Reviewer) During(ctx context.Context, until time.Time) error {
	return r.review(ctx, horizon{numbers: until.Add(-grace), deadlines: until})
}

// AtEnd is for a run that has taken all its input.
func (r Reviewer) AtEnd(ctx context.Context) error {
	if !r.collects() {
		return r.Close(ctx)
	}
	return r.review(ctx, horizon{numbers: time.Now().Add(time.Hour), deadlines: r.Run.Started})
}

// collects reports whether the run looks for new input. One that does not cannot tell what is missing.
func (r Reviewer) collects() bool { return r.Run.Replay == nil && r.Run.Rerate == nil }

// horizon holds the times before which what was missed cannot be on its way any more.
type horizon struct{ numbers, deadlines time.Time }

func (h *horizon) limit(to time.Time) {
	if to.Before(h.numbers) {
		h.numbers = to
	}
	if to.Before(h.deadlines) {
		h.deadlines = to
	}
}

var errOvertaken = errors.New("another service has reviewed the gaps meanwhile")

func (r Reviewer) review(ctx context.Context, h horizon) error {
	if !AreWatched(r.Run.Workflow.Plan) {
		return nil
	}
	err := errOvertaken
	for errors.Is(err, errOvertaken) {
		v := &review{Reviewer: r, horizon: h, now: time.Now().UTC()}
		err = v.do(ctx)
	}
	if err != nil {
		return fmt.Errorf("look for gaps: %w", err)
	}
	return nil
}

// review is one look at what has committed since the last.
type review struct {
	Reviewer
	horizon
	now time.Time
	// unread is the scope's catalog when the review began.
	unread map[string]store.Unread
	// waiting holds the sources that are there but cannot be taken yet, by collector.
	waiting map[string][]string
	// followers holds those of each agent that is reviewed.
	followers map[string][]follower
}

func (v *review) do(ctx context.Context) error {
	name := string(store.GapsOf(v.Run.Scope))
	stored, err := v.Cache.Store.Document(ctx, name)
	if err != nil {
		return err
	}
	accounts := map[string]account{}
	if stored != nil {
		err = json.Unmarshal(stored, &accounts)
	}
	if err := errors.Join(err, v.look(ctx)); err != nil {
		return err
	}
	v.begin(accounts)
	if err := v.follow(ctx); err != nil {
		return err
	}
	var all findings
	for _, followers := range v.followers {
		for _, f := range followers {
			f.conclude(&all)
		}
	}
	// A doubt is sent before it is noted as told, and a gap is noted before it is named. So a crash loses neither.
	if err := v.tellDoubts(ctx, all.doubts); err != nil {
		return err
	}
	if err := v.save(ctx, name, stored, accounts); err != nil {
		return err
	}
	return v.list(ctx, all.gaps)
}

func (v *review) look(ctx context.Context) (err error) {
	if v.unread, err = store.UnreadOf(v.Run.Scope).Read(ctx, v.Cache.Store); err != nil {
		return err
	}
	v.waiting = map[string][]string{}
	for _, u := range v.unread {
		if !u.Gap && !u.Lasting {
			v.waiting[u.Collector] = append(v.waiting[u.Collector], u.Source)
		}
	}
	if !v.Run.Watch { // its waits are unread at once, and the last that it has told of may be over
		return nil
	}
	waits, err := status.Waits(ctx, v.Cache.Status, v.Run.Scope)
	for collector, all := range waits {
		for _, wait := range all {
			v.waiting[collector] = append(v.waiting[collector], wait.Source)
		}
	}
	return err
}

// begin gives each agent the account that its settings call for. A replay may have older settings, so it changes none.
func (v *review) begin(accounts map[string]account) {
	v.followers = map[string][]follower{}
	for name, agent := range watchers(v.Run.Workflow.Plan) {
		now, followers := v.open(name, agent, accounts[name])
		if v.collects() || maps.EqualFunc(now, accounts[name], func(a, b *track) bool { return a == b }) {
			accounts[name] = now
			v.followers[name] = followers
		}
	}
}

// follow shows the followers the batches that are new to them, up to the first that is still under way.
func (v *review) follow(ctx context.Context) error {
	settled, err := v.lastSettled(ctx)
	if err != nil {
		return err
	}
	var all []follower
	after := settled
	for _, followers := range v.followers {
		for _, f := range followers {
			all = append(all, f)
			after = min(after, f.kept().After)
		}
	}
	filter := store.AuditFilter{Place: store.PlaceOf(v.Run.Scope), Page: store.Page{After: after}}
	for audit, err := range v.Cache.Store.Audits(ctx, filter) {
		if err != nil {
			return err
		}
		if audit.TxnID > settled {
			v.limit(audit.Committed)
			break
		}
		for _, f := range all {
			if audit.TxnID > f.kept().After {
				f.take(&audit)
			}
		}
	}
	for _, f := range all {
		f.kept().After = max(f.kept().After, settled)
	}
	return nil
}

// lastSettled returns the TxnID up to which the scope's audit has every batch that it will ever have.
func (v *review) lastSettled(ctx context.Context) (int64, error) {
	identity, err := v.Cache.Ledger.Identity(ctx)
	if err != nil {
		return 0, err
	}
	settled := identity.LastTxnID
	txns, err := v.Cache.Ledger.Txns(ctx, v.Run.Scope)
	for _, txn := range txns {
		if txn.State != ledger.Published {
			settled = min(settled, txn.Attempt.TxnID-1)
			v.limit(txn.At)
		}
	}
	return settled, err
}

func (v *review) save(ctx context.Context, name string, was []byte, accounts map[string]account) error {
	now, err := json.Marshal(accounts)
	if err != nil || bytes.Equal(now, was) {
		return err
	}
	return v.Cache.Store.ChangeDocument(ctx, name, func(stored []byte) ([]byte, error) {
		if !bytes.Equal(stored, was) {
			return nil, errOvertaken
		}
		return now, nil
	})
}
