package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of format files, for an editor",
		Args:  cobra.NoArgs,
		RunE: action(func(context.Context, []string) error {
			schema, err := formats.Schema()
			if err == nil {
				_, err = a.stdout.Write(schema)
			}
			return err
		}),
	}
}
