package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// kindOfAgent is what weir agents says of one.
type kindOfAgent struct {
	Kind    string             `json:"kind"`
	Role    string             `json:"role"`
	Summary string             `json:"summary,omitempty"`
	Schema  *jsonschema.Schema `json:"schema"`

	settings []config.Explanation
}

func describeAgent(f agent.Factory) kindOfAgent {
	definitions := jsonschema.Definitions{}
	schema := config.Describe(f.NewSettings(), definitions)
	schema.Version = jsonschema.Version
	schema.Title = f.Kind()
	schema.Description = f.Summary()
	schema.Definitions = definitions
	return kindOfAgent{f.Kind(), plan.RoleOf(f), f.Summary(), schema, config.Explain(f.NewSettings())}
}

func (p *program) agentsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "agents [KIND]",
		Short:   "List the agents that this program has, or the settings of one",
		Example: "  weir agents dedupe",
		Args:    cobra.MaximumNArgs(1),
	}
	list := newListing(p, command, "AGENT ROLE DOES", "", func(k kindOfAgent) []any { return []any{k.Kind, k.Role, k.Summary} })
	markdown := command.Flags().Bool("markdown", false, "print a reference page")
	command.MarkFlagsMutuallyExclusive("json", "markdown")
	return withWork(command, func(_ context.Context, args []string) error {
		var kinds []kindOfAgent
		for _, factory := range p.Catalog.Agents {
			kinds = append(kinds, describeAgent(factory))
		}
		kinds, err := choose(kinds, args, "agent", func(k kindOfAgent) string { return k.Kind })
		switch {
		case err != nil:
			return err
		case *markdown:
			return p.say(nil, "%s", referencePage(kinds))
		case list.json:
			return list.printAll(kinds, nil)
		case len(args) > 0:
			return p.printSettings(kinds[0])
		}
		return errors.Join(list.printAll(kinds, nil), p.say(nil, "%s", p.formatsAndFunctions()))
	})
}

// choose returns the things that have the name in args, or all if that is empty.
func choose[T any](things []T, args []string, what string, nameOf func(T) string) ([]T, error) {
	var names []string
	things = slices.DeleteFunc(things, func(thing T) bool {
		names = append(names, nameOf(thing))
		return len(args) > 0 && nameOf(thing) != args[0]
	})
	if len(things) == 0 && len(args) > 0 {
		return nil, misuse{fmt.Errorf("unknown %s %q%s", what, args[0], suggest.Hint(args[0], names))}
	}
	return things, nil
}

func (p *program) formatsAndFunctions() string {
	var names []string
	for _, f := range p.Catalog.Formats.Formats {
		names = append(names, f.Name)
	}
	text := "\nFormats: " + strings.Join(names, ", ")
	for _, f := range p.Catalog.Functions {
		params := make([]string, len(f.Params))
		for i, t := range f.Params {
			params[i] = t.String()
		}
		text += fmt.Sprintf("\nFunction: %s(%s) %s", f.Name, strings.Join(params, ", "), f.Result)
	}
	return text
}

func (p *program) printSettings(k kindOfAgent) error {
	table := &listing[config.Explanation]{program: p, header: "SETTING TYPE DEFAULT MEANING", cells: func(s config.Explanation) []any {
		return []any{s.Name, s.Type, defaultOf(s), s.Doc}
	}}
	return table.printAll(k.settings, p.say(nil, "%s: %s\n", k.Kind, k.introduction()))
}

func defaultOf(s config.Explanation) string {
	if s.Required && s.Default == "" {
		return "required"
	}
	return s.Default
}

func (k kindOfAgent) introduction() string {
	text := strings.TrimSpace("A " + k.Role + ". " + k.Summary)
	if i := slices.IndexFunc(k.settings, func(s config.Explanation) bool { return s.Shorthand && !strings.Contains(s.Name, ".") }); i >= 0 {
		text += fmt.Sprintf(" Its short form is `%s: %s`.", k.Kind, strings.ToUpper(k.settings[i].Name))
	}
	return text
}

func referencePage(kinds []kindOfAgent) string {
	lines := []string{"# Agents"}
	for _, k := range kinds {
		lines = append(lines, "", "## "+k.Kind, "", k.introduction())
		if len(k.settings) > 0 {
			lines = append(lines, "", "| setting | type | default | meaning |", "| --- | --- | --- | --- |")
		}
		for _, s := range k.settings {
			value := defaultOf(s)
			if s.Default != "" {
				value = "`" + value + "`"
			}
			row := strings.Join([]string{"`" + s.Name + "`", s.Type, value, s.Doc}, "\n")
			lines = append(lines, "| "+strings.NewReplacer("|", `\|`, "\n", " | ").Replace(row)+" |")
		}
	}
	return strings.Join(lines, "\n")
}

// recordType is what weir types says of one.
type recordType struct {
	Name string `json:"name"`
	// From is a format's name, or "program" or "workflow".
	From   string             `json:"from"`
	Schema *jsonschema.Schema `json:"schema"`

	fields []udr.Field
}

func (p *program) typesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "types [NAME]",
		Short:   "List the record types that this program has, or the fields of one",
		Example: "  weir types Asterisk\n  weir types --workflow examples/rate-calls",
		Args:    cobra.MaximumNArgs(1),
	}
	list := newListing(p, command, "TYPE FROM FIELDS", "", func(t recordType) []any { return []any{t.Name, t.From, len(t.fields)} })
	dir := command.Flags().String("workflow", "", "list those of the workflow in this `folder` too")
	vars := varFlag(command)
	contextName := ""
	contextFlag(command, &contextName)
	return withWork(command, func(_ context.Context, args []string) error {
		var ofWorkflow udr.Registry
		if *dir != "" {
			w, err := p.load(*dir, contextName, run.Vars(vars))
			if err != nil {
				return err
			}
			ofWorkflow = *w.Plan.Types()
		}
		types, err := choose(p.recordTypes(&ofWorkflow), args, "type", func(t recordType) string { return t.Name })
		if err != nil || list.json || len(args) == 0 {
			return list.printAll(types, err)
		}
		var lines []string
		for _, t := range types {
			lines = append(lines, t.declaration()...)
		}
		return p.say(nil, "%s", strings.Join(lines, "\n"))
	})
}

func (p *program) recordTypes(ofWorkflow *udr.Registry) (all []recordType) {
	listed := map[*udr.Type]bool{}
	add := func(from string, registry *udr.Registry) {
		for _, name := range registry.Names() {
			if t, _ := registry.Find(name); !listed[t] {
				all = append(all, recordType{name, from, jsonl.Schema(t), t.Fields()})
				listed[t] = true
			}
		}
	}
	for _, f := range p.Catalog.Formats.Formats {
		for _, route := range f.OwnRoutes() {
			var registry udr.Registry
			_ = registry.Add(route.Type) // a workflow that uses the format would report a clash
			add(f.Name, &registry)
		}
	}
	ofProgram, _ := p.Catalog.NewRegistry() // it was checked at the start
	add("program", ofProgram)
	add("workflow", ofWorkflow)
	return all
}

// declaration writes the type as a workflow does.
func (t recordType) declaration() []string {
	lines := []string{t.Name + ": # from " + t.From}
	for _, field := range t.fields {
		declared := field.Type.String()
		if field.ReadOnly {
			declared = "readonly " + declared
		}
		if field.Optional {
			declared += "?"
		}
		lines = append(lines, "  "+field.Name+": "+declared)
	}
	return lines
}

func (p *program) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of format files, for an editor",
		Args:  cobra.NoArgs,
		RunE: action(func(context.Context, []string) error {
			schema, err := p.Catalog.Formats.Schema()
			if err != nil {
				return err
			}
			_, err = p.stdout.Write(schema)
			return err
		}),
	}
}
