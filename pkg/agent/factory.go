package agent

// Factory makes the agents of one kind.
type Factory struct {
	kind        string
	summary     string
	newSettings func() any
	build       func(settings any) any
}

// Define returns the factory of a kind of agent. build does no I/O, and must
// accept any settings: Configure is the place to refuse them.
//
// S is a struct whose fields are strings, bools, ints, durations, [Path]s, and
// slices and structs of these. Their tags are:
//
//	yaml:"name"        the setting's name; yaml:",inline" embeds a struct's settings
//	doc:"A sentence."  what it is for
//	default:"text"     its value when it is left out
//	enum:"a,b"         the values that it may take
//	required:"true"    it may not be left out
//	shorthand:"true"   "kind: value" sets this setting
func Define[S, A any](kind string, build func(S) A) Factory {
	return Factory{
		kind:        kind,
		newSettings: func() any { return new(S) },
		build:       func(settings any) any { return build(*settings.(*S)) },
	}
}

// Kind returns the word that names these agents in a workflow.
func (f Factory) Kind() string { return f.kind }

// WithSummary returns the factory with a sentence that says what its agents do, for weir agents.
func (f Factory) WithSummary(sentence string) Factory {
	f.summary = sentence
	return f
}

// Summary returns what WithSummary was given.
func (f Factory) Summary() string { return f.summary }

// NewSettings returns a pointer to a zero settings struct. For weir's own use.
func (f Factory) NewSettings() any { return f.newSettings() }

// New constructs an agent from a result of NewSettings. It applies no defaults and checks nothing. For weir's own use.
func (f Factory) New(settings any) any { return f.build(settings) }

// Path is a setting that names a file or a folder. It reaches the agent as an
// absolute path.
type Path string
