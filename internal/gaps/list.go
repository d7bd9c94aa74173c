package gaps

import (
	"context"
	"fmt"
	"maps"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/sequence"
	"github.com/weir/weir/internal/store"
)

// findings is what the followers conclude.
type findings struct {
	// gaps holds all that are open.
	gaps   []store.Unread
	doubts []doubt
}

type doubt struct{ agent, id, message string }

// noteDismissal takes an operator's word over from the list of unread input.
func (v *review) noteDismissal(agent, series string, notice *sequence.Notice) {
	if notice.Name != "" && v.unread[unreadOf(agent, series, *notice, "").Key()].Dismissed {
		notice.Dismissed = true
	}
}

// list makes the gaps among the scope's unread input those that are open, and tells of the new ones.
func (v *review) list(ctx context.Context, open []store.Unread) error {
	wanted := maps.Clone(v.unread)
	v.merge(wanted, open)
	if maps.EqualFunc(wanted, v.unread, func(a, b store.Unread) bool { return a.Reason == b.Reason }) {
		return nil
	}
	for _, gap := range open {
		if _, told := v.unread[gap.Key()]; told {
			continue
		}
		if err := v.alert(ctx, gap.Collector, gap.ID, gap.Source+" "+gap.Reason); err != nil {
			return err
		}
	}
	return store.UnreadOf(v.Run.Scope).Change(ctx, v.Cache.Store, func(all map[string]store.Unread) error {
		v.merge(all, open)
		return nil
	})
}

func (v *review) merge(all map[string]store.Unread, open []store.Unread) {
	before := maps.Clone(all)
	maps.DeleteFunc(all, func(_ string, u store.Unread) bool { return u.Gap && v.followers[u.Collector] != nil })
	for _, gap := range open {
		gap.Dismissed = before[gap.Key()].Dismissed
		all[gap.Key()] = gap
	}
}

func (v *review) tellDoubts(ctx context.Context, doubts []doubt) error {
	for _, d := range doubts {
		if err := v.alert(ctx, d.agent, d.id, d.message); err != nil {
			return err
		}
	}
	return nil
}

// alert sends an event that is stored once, however often a crash or another service has it sent.
func (v *review) alert(ctx context.Context, agent, id, message string) error {
	id = "gap-" + store.Checksum(fmt.Appendln(nil, v.Run.Scope, agent, id))[:32]
	return v.Run.Announce(ctx, v.Cache.Bus, batch.Event{ID: id, Type: batch.TypeAlert, Level: batch.Warning, Agent: agent, Message: message})
}
