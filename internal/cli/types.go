package cli

import (
	"context"
	"strings"

	"github.com/invopop/jsonschema"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/pkg/udr"
)

// recordType is what weir types says of one.
type recordType struct {
	Name string `json:"name"`
	// From is a format's name, or "program" or "workflow".
	From   string             `json:"from"`
	Schema *jsonschema.Schema `json:"schema"`

	fields []udr.Field
}

func (a *app) typesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "types [NAME]",
		Short:   "List the record types that this program has, or the fields of one",
		Example: "  weir types Asterisk\n  weir types --workflow examples/rate-calls",
		Args:    cobra.MaximumNArgs(1),
	}
	list := newListing(a, command, "TYPE FROM FIELDS", "", func(t recordType) []any { return []any{t.Name, t.From, len(t.fields)} })
	dir := command.Flags().String("workflow", "", "list those of the workflow in this `folder` too")
	vars := varFlag(command)
	contextName := ""
	contextFlag(command, &contextName)
	command.RunE = action(func(_ context.Context, args []string) error {
		var ofWorkflow udr.Registry
		if *dir != "" {
			w, err := a.load(*dir, contextName, vars.stored())
			if err != nil {
				return err
			}
			ofWorkflow = *w.Plan.Types()
		}
		types, err := choose(a.recordTypes(&ofWorkflow), args, "type", func(t recordType) string { return t.Name })
		if err != nil || list.json || len(args) == 0 {
			return list.printAll(types, err)
		}
		var lines []string
		for _, t := range types {
			lines = append(lines, t.declaration()...)
		}
		return a.say(nil, "%s", strings.Join(lines, "\n"))
	})
	return command
}

func (a *app) recordTypes(ofWorkflow *udr.Registry) (all []recordType) {
	listed := map[*udr.Type]bool{}
	add := func(from string, registry *udr.Registry) {
		for _, name := range registry.Names() {
			if t, _ := registry.Find(name); !listed[t] {
				all = append(all, recordType{name, from, jsonl.Schema(t), t.Fields()})
				listed[t] = true
			}
		}
	}
	for _, f := range a.catalog.Formats.Formats {
		for _, route := range f.OwnRoutes() {
			var registry udr.Registry
			_ = registry.Add(route.Type) // a workflow that uses the format would report a clash
			add(f.Name, &registry)
		}
	}
	ofProgram, _ := a.catalog.NewRegistry() // it was checked at the start
	add("program", ofProgram)
	add("workflow", ofWorkflow)
	return all
}

// declaration spells the type as a workflow does.
func (t recordType) declaration() []string {
	lines := []string{t.Name + ": # from " + t.From}
	for _, field := range t.fields {
		spelling := field.Type.String()
		if field.ReadOnly {
			spelling = "readonly " + spelling
		}
		if field.Optional {
			spelling += "?"
		}
		lines = append(lines, "  "+field.Name+": "+spelling)
	}
	return lines
}
