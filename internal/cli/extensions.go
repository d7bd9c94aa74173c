package cli

import (
	"errors"
	"fmt"
	"go/token"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// extend adds what a build has brought to a catalog.
func extend(catalog *workflow.Catalog, extensions []agent.Extension) (err error) {
	for _, extension := range extensions {
		switch own := extension.(type) {
		case agent.Factory:
			err = errors.Join(err, addNamed(&catalog.Agents, own, "agents", agent.Factory.Kind))
		case agent.Format:
			err = errors.Join(err, addNamed(&catalog.Formats.Formats, format.Adopt(own), "formats", func(f format.Format) string { return f.Name }))
			if own.Type != nil {
				catalog.Types = append(catalog.Types, own.Type)
			}
		case agent.RecordType:
			catalog.Types = append(catalog.Types, own.Type)
			if own.Type == nil || own.Type.Kind() != udr.KindRecord {
				return fmt.Errorf("only a struct can be a record type, not %v", own.Type)
			}
		case agent.Function:
			if !token.IsIdentifier(own.Name) || own.Result == nil || own.Call == nil || slices.Contains(own.Params, nil) {
				return fmt.Errorf("the function %q needs a name that a script can spell, its types, and a Call", own.Name)
			}
			err = errors.Join(err, addNamed(&catalog.Functions, own, "functions", func(f agent.Function) string { return f.Name }))
			catalog.Types = append(append(catalog.Types, own.Params...), own.Result)
		default:
			return fmt.Errorf("pass the value itself to weir.Main, not a %T", own)
		}
	}
	_, clash := catalog.NewRegistry()
	return errors.Join(err, clash)
}

func addNamed[T any](all *[]T, added T, plural string, nameOf func(T) string) error {
	if slices.ContainsFunc(*all, func(other T) bool { return nameOf(other) == nameOf(added) }) {
		return fmt.Errorf("two %s are named %q", plural, nameOf(added))
	}
	*all = append(slices.Clip(*all), added)
	return nil
}
