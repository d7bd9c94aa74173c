package records

import (
	"fmt"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/pattern"
	"github.com/weir/weir/pkg/udr"
)

// Rule is a pattern that a text must match, or must not.
type Rule struct {
	pattern   *pattern.Pattern
	mustMatch bool
	message   string
}

// Rule compiles the rule in a setting.
func (p Place) Rule(setting string, s RuleSettings, mustMatch bool) Rule {
	rule := Rule{p.Pattern(setting+".pattern", s.Pattern), mustMatch, s.Message}
	if rule.message == "" && mustMatch {
		rule.message = "does not match " + s.Pattern
	} else if rule.message == "" {
		rule.message = "must not match " + s.Pattern
	}
	return rule
}

// Allows reports whether text keeps the rule.
func (r *Rule) Allows(text string) bool { return r.pattern.Matches(text) == r.mustMatch }

// Explain says what is wrong with a text that breaks the rule.
func (r *Rule) Explain(text string) error { return fmt.Errorf("%s %s", format.Quote(text), r.message) }

// Condition is the patterns that some fields of a record must all match.
type Condition []fieldPattern

type fieldPattern struct {
	index   int
	pattern *pattern.Pattern
}

// Condition compiles the patterns at a place, for the fields that g has so far.
func (g *Group) Condition(at Place, patterns config.Map[string]) Condition {
	var condition Condition
	for _, entry := range patterns {
		if index, found := g.findSteering(at, entry.Key, entry.Key); found {
			condition = append(condition, fieldPattern{index, at.Pattern(entry.Key, entry.Value)})
		}
	}
	return condition
}

// Holds reports whether r meets the condition. Values are written as weir prints them.
func (c Condition) Holds(r *udr.Record) bool {
	for _, part := range c {
		if !part.pattern.Matches(r.At(part.index).String()) {
			return false
		}
	}
	return true
}
