package sqlite

import (
	"context"
	"strings"
	"time"
)

type status struct {
	content []byte
	until   time.Time
}

// SetStatus implements the store of package status.
func (l *Ledger) SetStatus(_ context.Context, key string, content []byte, life time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.statuses[key] = status{content, l.now().Add(life)}
	return nil
}

// Statuses implements the store of package status.
func (l *Ledger) Statuses(_ context.Context, prefix string) (map[string][]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := map[string][]byte{}
	for key, n := range l.statuses {
		if !l.now().Before(n.until) {
			delete(l.statuses, key)
		} else if strings.HasPrefix(key, prefix) {
			found[key] = n.content
		}
	}
	return found, nil
}
