package collector

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

const (
	// waitGrace is how long a source may wait, in a run that watches, before it counts as unread.
	waitGrace = 5 * time.Minute
	// maxUnread is the most that one scan adds. Others follow as those are dealt with.
	maxUnread = 1000
)

// unread is what one collecting agent is known to have left.
type unread struct {
	// stored is as the store last had it, and nil before the first scan.
	stored map[string]store.Unread
	// waiting holds since when each source has waited as it does.
	waiting map[string]time.Time
}

// recordUnread brings the store up to date with a scan, which may have failed in part.
func (p *pass) recordUnread(ctx context.Context, scan agent.Scan) error {
	known, catalog := p.unread[p.agent.Name], store.UnreadOf(p.run.Scope)
	if known.stored == nil {
		var err error
		if known.stored, err = catalog.Read(ctx, p.Cache.Store); err != nil {
			return err
		}
	}
	found := p.unreadOf(scan)
	p.hasUnread = len(found) > 0
	wanted := maps.Clone(known.stored)
	p.merge(wanted, found, scan.Ready)
	if maps.Equal(wanted, known.stored) {
		return nil
	}
	for key, u := range wanted {
		if _, told := known.stored[key]; !told && u.ID != failedScan {
			if err := p.alert(ctx, u.Source+" "+u.Reason); err != nil {
				return err
			}
		}
	}
	err := catalog.Change(ctx, p.Cache.Store, func(all map[string]store.Unread) error {
		p.merge(all, found, scan.Ready)
		wanted = maps.Clone(all)
		return nil
	})
	if err == nil {
		known.stored = wanted
	}
	return err
}

// failedScan is the ID of whatever a scan could not look at.
const failedScan = "(scan)"

func (p *pass) unreadOf(scan agent.Scan) map[string]store.Unread {
	known := p.unread[p.agent.Name]
	found := map[string]store.Unread{}
	waiting := map[string]time.Time{}
	describe := func(id, source, reason string) store.Unread {
		// JSON would change other bytes, and each scan would then seem to bring news.
		id = strings.ToValidUTF8(id, "?")
		source = strings.ToValidUTF8(source, "?")
		reason = strings.ToValidUTF8(reason, "?")
		return store.Unread{Collector: p.agent.Name, ID: id, Source: source, Reason: reason, Since: p.began}
	}
	for _, left := range scan.Unread {
		u := describe(left.ID, left.Name, left.Reason)
		u.Lasting = left.Lasting
		found[u.Key()] = u
	}
	if p.scanErr != nil && !retry.IsTransient(p.scanErr) {
		u := describe(failedScan, p.agent.Name, "could not look at all of its input: "+p.scanErr.Error())
		found[u.Key()] = u
	}
	for _, wait := range scan.Waiting {
		if !wait.Until.IsZero() {
			continue
		}
		u := describe(wait.Name+" "+wait.Reason, wait.Name, "is waiting for "+wait.Reason)
		if since, waited := known.waiting[u.ID]; waited {
			u.Since = since
		}
		waiting[u.ID] = u.Since
		if _, stored := known.stored[u.Key()]; stored || !p.run.Watch || time.Since(u.Since) > waitGrace {
			found[u.Key()] = u
		}
	}
	known.waiting = waiting
	return found
}

// merge changes the collector's part of a catalog to what a scan has found.
func (p *pass) merge(all, found map[string]store.Unread, ready []agent.Source) {
	maps.DeleteFunc(all, func(_ string, u store.Unread) bool {
		return u.Stamp != "" && slices.ContainsFunc(ready, func(s agent.Source) bool { return s.Name == u.Source && stampOf(s) == u.Stamp })
	})
	open := 0
	for key, u := range all {
		if u.Gap {
			continue
		}
		if _, still := found[key]; !still && u.Collector == p.agent.Name && (u.Dismissed || !u.Lasting) && p.scanErr == nil {
			delete(all, key)
		} else if !u.Dismissed {
			open++
		}
	}
	for key, u := range found {
		if before, known := all[key]; known {
			u.Since, u.Dismissed = before.Since, before.Dismissed
		} else if open >= maxUnread {
			continue
		} else {
			open++
		}
		all[key] = u
	}
}

// recordLoss notes a source that has gone while its batch was open.
func (p *pass) recordLoss(ctx context.Context, txnID int64, source agent.Source) error {
	lost := store.Unread{
		Collector: p.agent.Name, ID: fmt.Sprint("batch ", txnID), Source: source.Name, Since: p.began, Lasting: true, Stamp: stampOf(source),
		Reason: "was begun, but did not commit, and is no longer there under that name; make sure that it has come again",
	}
	if err := p.alert(ctx, lost.Source+" "+lost.Reason); err != nil {
		return err
	}
	return store.UnreadOf(p.run.Scope).Change(ctx, p.Cache.Store, func(all map[string]store.Unread) error {
		all[lost.Key()] = lost
		return nil
	})
}

// stampOf is the same for a source that has not been touched.
func stampOf(s agent.Source) string {
	return store.Checksum(fmt.Append(nil, s.Note, s.Identity, s.Size))
}

// tellWaits shows an operator why each source that a scan has found is not under way.
func (p *pass) tellWaits(ctx context.Context, scan agent.Scan) error {
	var waits []status.Wait
	before := p.waitingSince[p.agent.Name]
	since := map[string]time.Time{}
	life := 3 * batch.LeaseTime
	add := func(source, reason string) {
		since[source] = before[source]
		if since[source].IsZero() {
			since[source] = time.Now().UTC()
		}
		waits = append(waits, status.Wait{Source: source, Reason: reason, Since: since[source]})
	}
	for _, wait := range scan.Waiting {
		add(wait.Name, wait.Reason)
		life = max(life, time.Until(wait.Until))
	}
	p.mu.Lock()
	for _, source := range scan.Ready {
		if err := p.failing[[2]string{p.agent.Name, source.Name}]; err != nil {
			add(source.Name, "another try after: "+err.Error())
		} else {
			add(source.Name, "a place in the queue")
		}
	}
	p.mu.Unlock()
	p.waitingSince[p.agent.Name] = since
	if len(before)+len(since) == 0 {
		return nil
	}
	return status.TellWaits(ctx, p.Status, p.run.Scope, p.agent.Name, waits, life)
}
