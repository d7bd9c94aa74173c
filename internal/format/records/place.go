package records

import (
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format/pattern"
	"github.com/weir/weir/pkg/agent"
)

// Place is a part of a definition, in which mistakes can be noted while it is compiled.
type Place struct {
	path string // with a dot at its end, unless it is the top
	*compilation
}

// compilation is what all the places of one definition share.
type compilation struct {
	mistakes []error
	// patterns take a while to compile, and layouts and aliases repeat them.
	patterns map[string]*pattern.Pattern
}

// Within returns the place of a setting.
func (p Place) Within(setting string) Place { return Place{p.path + setting + ".", p.compilation} }

// Mistakef notes a mistake in a setting or, if that is empty, in the part as a whole.
func (p Place) Mistakef(setting, message string, args ...any) {
	path := p.path + setting
	if setting == "" && path != "" {
		path = path[:len(path)-1]
	}
	p.mistakes = append(p.mistakes, agent.Mistakef(path, message, args...))
}

// Note notes the mistakes in err, whose settings start from here.
func (p Place) Note(err error) {
	for _, mistake := range config.Mistakes(err) {
		p.Mistakef(mistake.Setting, "%s", mistake.Message)
	}
}

// Pattern compiles the pattern in a setting, or notes why it cannot.
func (p Place) Pattern(setting, text string) *pattern.Pattern {
	if known := p.patterns[text]; known != nil {
		return known
	}
	compiled, err := pattern.Compile(text)
	if err != nil {
		p.Mistakef(setting, "%v", err)
	}
	p.patterns[text] = compiled
	return compiled
}
