package rerate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// resumed holds the deferred records that have turned out not to be duplicates. It is nil if that is not known.
type resumed map[origin]bool

func (r resumed) mayHave(o *udr.Origin) bool {
	return r == nil || r[origin{o.Source, o.Offset}]
}

// add takes in a page of a follow-up. If that has created records, it may have routed its duplicates.
func (r resumed) add(page []byte, created bool) error {
	for note, err := range trail.Notes(page) {
		if err != nil {
			return err
		}
		verdict, isVerdict := note.Kind.Verdict()
		if note.Kind == trail.Rejected || isVerdict && verdict != agent.KeyBusy && (verdict != agent.KeySeen || created) {
			r[origin{note.Origin.Source, note.Origin.Offset}] = true
		}
	}
	return nil
}

// findResumed reads the trails of the follow-ups that may have taken records of the batch.
func (r Rating) findResumed(ctx context.Context) (resumed, error) {
	found := resumed{}
	if !slices.ContainsFunc(r.History, func(a batch.Audit) bool { return a.Balance.Total.Deferred > 0 }) {
		return found, nil
	}
	followUps, err := r.Run.FollowUps(ctx)
	if err != nil || followUps.Pending {
		return nil, err
	}
	for _, a := range followUps.Mixed {
		if a.TxnID < r.First().TxnID {
			continue
		}
		if a.Trail == nil {
			return nil, nil
		}
		err := History{a}.eachPage(ctx, r.Store, func(page []byte) error { return found.add(page, a.Balance.Total.Created > 0) })
		if errors.Is(err, errNoTrail) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// changedPlaces names the records whose fingerprints differ, or returns "".
func changedPlaces(was, is map[string]uint64) string {
	either := maps.Clone(was)
	maps.Copy(either, is)
	maps.DeleteFunc(either, func(place string, _ uint64) bool { return was[place] == is[place] })
	return listed(either)
}

// listed names the first few keys.
func listed[V any](places map[string]V) string {
	const most = 5
	names := slices.Sorted(maps.Keys(places))
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// caveatsOnOthers returns a caveat if a follow-up or a release was chosen for the sake of some sources, and has corrected others too.
func (r Rating) caveatsOnOthers(ctx context.Context, corrected map[string]bool) ([]Caveat, error) {
	first := r.First()
	if first.Trail.DeferredBy == nil || r.Run.Rerate == nil || matches(r.Run.Rerate, first) {
		return nil, nil
	}
	for by := first.Trail.DeferredBy; len(by) > 0; {
		audits, err := sqldb.Collect(r.Store.Audits(ctx, store.AuditFilter{TxnIDs: by}))
		if err != nil {
			return nil, err
		}
		by = nil
		for _, a := range audits {
			if matches(r.Run.Rerate, &a) {
				delete(corrected, a.Source)
			}
			if a.Trail != nil { // a follow-up may have deferred them again
				by = append(by, a.Trail.DeferredBy...)
			}
		}
	}
	if len(corrected) == 0 {
		return nil, nil
	}
	how := "waited for duplicate keys"
	if isRelease(first) {
		how = "left it"
	}
	return []Caveat{{Agent: first.Source, Message: fmt.Sprintf(
		"records of %s %s together with the chosen ones, and would be corrected too; choose those sources as well", listed(corrected), how)}}, nil
}
