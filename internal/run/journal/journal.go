// Package journal records who has changed what, as events that belong to no batch. It must
// not know how a user was identified, or what that user may do.
package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
)

// Store keeps events.
type Store interface {
	StageEvents(ctx context.Context, attempt agent.Attempt, events []batch.Event) error
}

type userKey struct{}

// WithUser returns a context whose changes are put down to a user.
func WithUser(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, userKey{}, name)
}

// User returns the name of the user for whom ctx acts.
func User(ctx context.Context) string {
	name, _ := ctx.Value(userKey{}).(string)
	return name
}

// Record stores an event that no log level hides. An event with an ID is stored only once.
func Record(ctx context.Context, to Store, event batch.Event) error {
	event.Time = time.Now().UTC()
	event.ID = cmp.Or(event.ID, rand.Text())
	if err := to.StageEvents(ctx, agent.Attempt{}, []batch.Event{event}); err != nil {
		return fmt.Errorf("record an event: %w", err)
	}
	return nil
}

// About is what a change concerns. Either field may be zero.
type About struct {
	Scope batch.Scope
	Run   int64
}

// Change records what the user has done.
func Change(ctx context.Context, to Store, what About, format string, args ...any) error {
	return Record(ctx, to, batch.Event{
		Type: batch.TypeChange, Level: batch.Info, Scope: what.Scope, Run: what.Run, User: User(ctx), Message: fmt.Sprintf(format, args...),
	})
}
