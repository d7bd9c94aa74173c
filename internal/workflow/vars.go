package workflow

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/suggest"
)

func (l *loader) loadVars(root, section *config.Value, given map[string]config.Var) {
	vars := map[string]config.Var{}
	l.workflow.Vars = vars
	keys, items := l.Pairs(section)
	for i, key := range keys {
		name := l.name(key, plainName)
		v, isGiven := given[name]
		usual, inContext := l.catalog.System.Var(name)
		if !inContext {
			usual.Value = items[i].Text
		}
		if !isGiven {
			v, isGiven = usual, inContext
		} else if !v.Equal(usual) {
			l.workflow.Overridden = append(l.workflow.Overridden, name)
		}
		switch {
		case isGiven:
		case items[i].Kind == config.Empty:
			l.Errorf(key, "the variable %s has no default; give it a value with --var %[1]s=VALUE", name)
		case l.Expect(items[i], config.Scalar):
			v.Value = items[i].Text
			if reference.MatchString(v.Value) {
				l.Errorf(items[i], "a variable's value cannot use another variable")
			}
		}
		vars[name] = v
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := vars[name]; !declared && !given[name].Inherited {
			l.Errorf(root, "--var %s: the workflow has no such variable%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(vars))))
		}
	}
}

// reference matches ${name}, and $${name}, which stands for itself less one $.
var reference = regexp.MustCompile(`\$?\$\{([^{}]*)\}`)

// variable also knows system.name, system.context and the system's properties.
func (l *loader) variable(name string) (v config.Var, declared bool) {
	switch property, ofSystem := strings.CutPrefix(name, "system."); {
	case !ofSystem:
		v, declared = l.workflow.Vars[name]
	case property == "name":
		v.Value, declared = l.catalog.System.Name(), true
	case property == "context":
		v.Value, declared = l.catalog.System.Context(), true
	default:
		v.Value, declared = l.catalog.System.Property(property)
	}
	return v, declared
}

// expand returns a scalar's text with its variables filled in, and the folder that it
// is relative to if it is a path, unless that is the workflow's.
func (l *loader) expand(v *config.Value) (text, base string) {
	end := 0
	for _, match := range reference.FindAllStringSubmatchIndex(v.Text, -1) {
		name := v.Text[match[2]:match[3]]
		variable, declared := l.variable(name)
		switch {
		case v.Text[match[0]+1] == '$':
			variable.Value = v.Text[match[0]+1 : match[1]]
		case !declared:
			spot := *v
			spot.Column += utf8.RuneCountInString(v.Text[:match[0]])
			l.Errorf(&spot, "unknown variable %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(l.workflow.Vars))))
		case match[0] == 0 && variable.Base != "":
			base = variable.Base
		}
		text, end = text+v.Text[end:match[0]]+variable.Value, match[1]
	}
	return text + v.Text[end:], base
}
