// Package grouping is what the agents share that keep state by key and time window.
package grouping

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// maxAhead allows for any clock that is only in the wrong zone.
const maxAhead = 48 * time.Hour

// Grouping says which records belong together.
type Grouping struct {
	Keys []udr.Path
	Time udr.Path
	// Window is nil if there is none.
	Window *Window
}

// New resolves the settings key, time, window and timezone.
func New(input *udr.Type, keys []string, timeField, window, timezone string) (g Grouping, _ error) {
	var mistakes []error
	for i, name := range keys {
		path, err := Resolve(input, fmt.Sprint("key.", i), name)
		g.Keys = append(g.Keys, path)
		mistakes = append(mistakes, err)
	}
	var timeErr, windowErr error
	g.Time, timeErr = Resolve(input, "time", timeField)
	if timeErr == nil && g.Time.Field().Type.Kind() != udr.KindTime {
		timeErr = agent.Mistakef("time", "%s is %s, not a time", g.Time, g.Time.Field().Type)
	}
	g.Window, windowErr = newWindow(window, timezone)
	return g, errors.Join(append(mistakes, timeErr, windowErr)...)
}

// Resolve finds the field that a setting names, which must hold a single value.
func Resolve(t *udr.Type, setting, name string) (udr.Path, error) {
	path, err := suggest.Setting(t, setting, name)
	if err == nil && path.Field().Type.Kind() >= udr.KindRecord {
		return path, agent.Mistakef(setting, "%s is %s, not a single value", name, path.Field().Type)
	}
	return path, err
}

// Describe gives a part of the meaning of stored state, so it must never change.
func (g *Grouping) Describe() string {
	var parts []string
	for _, key := range g.Keys {
		parts = append(parts, fmt.Sprint(key, " ", key.Field().Type.Kind()))
	}
	if g.Window != nil {
		parts = append(parts, g.Window.String())
	}
	return "by (" + strings.Join(parts, ", ") + ") at " + g.Time.String()
}

// KeyFields returns those with which a result begins.
func (g *Grouping) KeyFields() (fields []udr.Field) {
	for _, key := range g.Keys {
		fields = append(fields, udr.Field{Name: key.Field().Name, Type: key.Field().Type})
	}
	return fields
}

// Refusal returns why a record belongs to no group, if there is a reason.
func (g *Grouping) Refusal(r *udr.Record, now time.Time) (code, fault string) {
	at := g.Time.Get(r)
	if at.IsAbsent() {
		return "NO_KEY", fmt.Sprintf("the record has no %s, so it cannot be aggregated", g.Time)
	}
	if at.Time().After(now.Add(maxAhead)) {
		return "FUTURE_TIME", fmt.Sprintf("%s is %s, more than 48 hours from now", g.Time, at)
	}
	for i := range g.Keys {
		if g.Keys[i].Get(r).IsAbsent() {
			return "NO_KEY", fmt.Sprintf("the record has no %s, so it cannot be aggregated", g.Keys[i])
		}
	}
	return "", ""
}

// AppendKey adds a text that only the records of one key have. Each value is followed by a space.
func (g *Grouping) AppendKey(dst []byte, r *udr.Record) []byte {
	for i := range g.Keys {
		dst = append(batch.AppendKeyValue(dst, g.Keys[i].Get(r).String()), ' ')
	}
	return dst
}
