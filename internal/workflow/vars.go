package workflow

import (
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/suggest"
)

func (l *loader) loadVars(root, section *value, given map[string]store.Var) {
	vars := map[string]store.Var{}
	l.workflow.Vars = vars
	keys, items := l.pairs(section)
	for i, key := range keys {
		name := l.name(key, plainName)
		v, isGiven := given[name]
		switch {
		case isGiven:
		case items[i].kind == empty:
			l.errorf(key, "the variable %s has no default; give it a value with --var %[1]s=VALUE", name)
		case l.expect(items[i], scalar):
			v.Value = items[i].text
			if reference.MatchString(v.Value) {
				l.errorf(items[i], "a variable's value cannot use another variable")
			}
		}
		vars[name] = v
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := vars[name]; !declared && !given[name].Inherited {
			l.errorf(root, "--var %s: the workflow has no such variable%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(vars))))
		}
	}
}

// reference matches ${name}, and $${name}, which stands for itself less one $.
var reference = regexp.MustCompile(`\$?\$\{([^{}]*)\}`)

// expand returns a scalar's text with its variables filled in, and the folder that it
// is relative to if it is a path, unless that is the workflow's.
func (l *loader) expand(v *value) (text, base string) {
	end := 0
	for _, match := range reference.FindAllStringSubmatchIndex(v.text, -1) {
		name := v.text[match[2]:match[3]]
		variable, declared := l.workflow.Vars[name]
		switch {
		case v.text[match[0]+1] == '$':
			variable.Value = v.text[match[0]+1 : match[1]]
		case !declared:
			spot := *v
			spot.column += utf8.RuneCountInString(v.text[:match[0]])
			l.errorf(&spot, "unknown variable %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(l.workflow.Vars))))
		case match[0] == 0 && variable.Base != "":
			base = variable.Base
		}
		text, end = text+v.text[end:match[0]]+variable.Value, match[1]
	}
	return text + v.text[end:], base
}
