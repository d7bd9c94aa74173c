package collector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

// maxTakes is how often one pass goes back to a source. A file that is written
// without a pause would otherwise keep the pass from ever ending.
const maxTakes = 3

// pass takes what one collector's first scan finds, scanning again as long as some of
// that is unfinished. In a run that watches it scans once, and the next pass does the rest.
type pass struct {
	*Collection
	agent plan.Collector

	// takes holds how often each unfinished source may still be taken, by name.
	takes   map[string]int
	idle    string
	known   bool
	scanErr error
	// more means that the scan has found a full page.
	more bool
	// hasUnread means that it has found something that keeps the audit open.
	hasUnread bool
	// began is when the latest scan did. It has found all that was there at readUntil.
	began, readUntil time.Time
	// twinClaims is what readTwinClaims gave before that scan, and outdated means that it gives others now.
	twinClaims map[string]string
	outdated   bool
	// contested means that a source was left to another collector, who may yet fail it.
	contested atomic.Bool
}

func (p *pass) collect(ctx context.Context, open []ledger.Txn) error {
	for {
		p.began = time.Now().UTC()
		var err error
		if p.twinClaims, err = p.readTwinClaims(ctx); err != nil {
			return err
		}
		// In this order, a batch that commits meanwhile is seen in one or both.
		txns, err := p.Ledger.Txns(ctx, p.run.Scope)
		if err != nil {
			return err
		}
		scan, marks, err := p.scan(ctx, txns)
		if err != nil {
			return err
		}
		p.more = slices.ContainsFunc(scan.Ready, func(s agent.Source) bool { return s.More })
		if p.scanErr == nil {
			if err := p.reportWatermark(ctx, scan, txns); err != nil {
				return err
			}
		}
		if p.takes == nil {
			if err := p.begin(ctx, scan, open); err != nil {
				return err
			}
		}
		p.takeParts(scan)
		scan.Ready = slices.DeleteFunc(scan.Ready, func(s agent.Source) bool { return p.takes[s.Name] == 0 || p.isUnderWay(s, txns) })
		seen := ship.MarksByKey(marks)
		if err := p.dropOvertaken(ctx, &scan, seen); err != nil {
			return err
		}
		if err := p.rewindAll(ctx, &scan); err != nil {
			return err
		}
		if err := p.recordUnread(ctx, scan); err != nil {
			return err
		}
		scan.Waiting = slices.DeleteFunc(scan.Waiting, func(w agent.Wait) bool { return p.takes[w.Name] == 0 })
		if err := p.report(ctx, scan); err != nil {
			return err
		}
		if p.run.Watch {
			return p.dispatch(ctx, scan.Ready, seen)
		}
		if err := p.deliver(ctx, scan.Ready, seen); err != nil {
			return err
		}
		// What was unread may have come with what has just been read.
		if len(p.takes) == 0 && !p.hasUnread || p.contested.Load() {
			return nil
		}
		if len(scan.Ready) == 0 {
			if waited, err := await(ctx, scan.Waiting); !waited {
				return err
			}
		}
	}
}

// begin fixes what the pass is to take, and gives up the open batches that it will not.
func (p *pass) begin(ctx context.Context, scan agent.Scan, open []ledger.Txn) error {
	p.takes = map[string]int{}
	for _, source := range scan.Ready {
		p.takes[source.Name] = maxTakes
	}
	for _, wait := range scan.Waiting {
		p.takes[wait.Name] = maxTakes
	}
	for _, left := range scan.Unread { // which may be collected once the others have been
		p.takes[left.Name] = maxTakes
	}
	p.idle = scan.Idle
	if len(scan.Waiting) > 0 {
		p.idle = fmt.Sprintf("%s is waiting for %s", scan.Waiting[0].Name, scan.Waiting[0].Reason)
	}
	for _, txn := range open {
		archive, _ := compression.SplitName(txn.Source.Name)
		if txn.Collector != p.agent.Name || p.scanErr != nil ||
			slices.ContainsFunc(scan.Ready, func(s agent.Source) bool { return s.Key == txn.Source.Key }) ||
			slices.ContainsFunc(scan.Waiting, func(w agent.Wait) bool { return w.Name == txn.Source.Name || w.Name == archive }) {
			continue
		}
		if surveyor, surveys := p.agent.Collector.(plan.Surveyor); surveys && surveyor.IsElsewhere(txn.Source.Name) {
			continue // it is left to a run on that folder
		}
		abandoned, err := p.shipper.Abandon(ctx, txn)
		if abandoned && txn.Source.Size > 0 && p.takes[txn.Source.Name] == 0 && !isRenamed(txn.Source, scan) {
			err = p.recordLoss(ctx, txn.Attempt.TxnID, txn.Source)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeParts has the files of an archive take the place of one that the pass has been waiting for.
func (p *pass) takeParts(scan agent.Scan) {
	var names, opened []string
	for _, source := range scan.Ready {
		names = append(names, source.Name)
	}
	for _, wait := range scan.Waiting {
		names = append(names, wait.Name)
	}
	for _, name := range names {
		if archive, suffix := compression.SplitName(name); suffix != "" && p.takes[archive] > 0 {
			p.takes[name], opened = maxTakes, append(opened, archive)
		}
	}
	for _, archive := range opened {
		delete(p.takes, archive)
	}
}

func isRenamed(source agent.Source, scan agent.Scan) bool {
	return source.Identity != "" && slices.ContainsFunc(scan.Ready, func(s agent.Source) bool { return s.Identity == source.Identity })
}

func (p *pass) alert(ctx context.Context, message string) error {
	return p.say(ctx, batch.Event{Type: batch.TypeAlert, Level: batch.Warning, Agent: p.agent.Name, Message: message})
}

// report does what a scan asks for, apart from taking its sources.
func (p *pass) report(ctx context.Context, scan agent.Scan) error {
	err := p.tellWaits(ctx, scan)
	for _, mark := range scan.Forget {
		err = errors.Join(err, p.Ledger.ForgetMark(ctx, p.run.Scope, p.agent.Name, mark))
	}
	for _, warning := range scan.Warnings {
		err = errors.Join(err, p.alert(ctx, warning))
	}
	if len(scan.Ready) == 0 && len(scan.Waiting) > 0 {
		message := fmt.Sprintf("%s: waiting for %s", scan.Waiting[0].Name, scan.Waiting[0].Reason)
		if others := len(scan.Waiting) - 1; others > 0 {
			message += fmt.Sprintf(" (and %d more)", others)
		}
		err = errors.Join(err, p.say(ctx, batch.Event{Type: batch.TypeMessage, Level: batch.Info, Agent: p.agent.Name, Message: message}))
	}
	return err
}

func (p *pass) isUnderWay(source agent.Source, txns []ledger.Txn) bool {
	taken := slices.ContainsFunc(txns, func(b ledger.Txn) bool { return b.Has(p.agent.Name, source) })
	p.contested.CompareAndSwap(false, taken)
	return taken
}

// await sleeps until the first wait that time can end, and reports whether there was one.
func await(ctx context.Context, waiting []agent.Wait) (bool, error) {
	waiting = slices.DeleteFunc(waiting, func(w agent.Wait) bool { return w.Until.IsZero() })
	if len(waiting) == 0 {
		return false, nil
	}
	first := slices.MinFunc(waiting, func(a, b agent.Wait) int { return a.Until.Compare(b.Until) })
	err := retry.Sleep(ctx, max(time.Until(first.Until), 10*time.Millisecond))
	return err == nil, err
}
