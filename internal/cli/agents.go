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
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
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

func (a *app) agentsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "agents [KIND]",
		Short:   "List the agents that this program has, or the settings of one",
		Example: "  weir agents dedupe",
		Args:    cobra.MaximumNArgs(1),
	}
	list := newListing(a, command, "AGENT ROLE DOES", "", func(k kindOfAgent) []any { return []any{k.Kind, k.Role, k.Summary} })
	markdown := command.Flags().Bool("markdown", false, "print a reference page")
	command.MarkFlagsMutuallyExclusive("json", "markdown")
	command.RunE = action(func(_ context.Context, args []string) error {
		var kinds []kindOfAgent
		for _, factory := range a.catalog.Agents {
			kinds = append(kinds, describeAgent(factory))
		}
		kinds, err := choose(kinds, args, "agent", func(k kindOfAgent) string { return k.Kind })
		switch {
		case err != nil:
			return err
		case *markdown:
			return a.say(nil, "%s", referencePage(kinds))
		case list.json:
			return list.printAll(kinds, nil)
		case len(args) > 0:
			return a.printSettings(kinds[0])
		}
		return errors.Join(list.printAll(kinds, nil), a.say(nil, "%s", a.formatsAndFunctions()))
	})
	return command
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

func (a *app) formatsAndFunctions() string {
	var names []string
	for _, f := range a.catalog.Formats.Formats {
		names = append(names, f.Name)
	}
	text := "\nFormats: " + strings.Join(names, ", ")
	for _, f := range a.catalog.Functions {
		params := make([]string, len(f.Params))
		for i, t := range f.Params {
			params[i] = t.String()
		}
		text += fmt.Sprintf("\nFunction: %s(%s) %s", f.Name, strings.Join(params, ", "), f.Result)
	}
	return text
}

func (a *app) printSettings(k kindOfAgent) error {
	table := &listing[config.Explanation]{app: a, header: "SETTING TYPE DEFAULT MEANING", cells: func(s config.Explanation) []any {
		return []any{s.Name, s.Type, defaultOf(s), s.Doc}
	}}
	return table.printAll(k.settings, a.say(nil, "%s: %s\n", k.Kind, k.introduction()))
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
