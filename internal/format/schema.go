package format

import (
	"encoding/json"

	"github.com/invopop/jsonschema"

	"github.com/weir/weir/internal/config"
)

// Schema returns the JSON Schema of the catalog's kinds of format file, for editors.
func (c Catalog) Schema() ([]byte, error) {
	kinds := &jsonschema.Schema{Description: "How the file's rows are written."}
	root := &jsonschema.Schema{
		Version: jsonschema.Version, Title: "A format file of weir", Type: "object",
		Properties: jsonschema.NewProperties(), Required: []string{"kind"}, Definitions: jsonschema.Definitions{},
	}
	root.Properties.Set("kind", kinds)
	for _, kind := range c.Kinds {
		kinds.Enum = append(kinds.Enum, kind.Name)
		isKind := &jsonschema.Schema{Properties: jsonschema.NewProperties(), Required: root.Required}
		isKind.Properties.Set("kind", &jsonschema.Schema{Const: kind.Name})
		definition := config.Describe(kind.NewDefinition(), root.Definitions)
		definition.Properties.Set("kind", jsonschema.TrueSchema)
		definition.Properties.Set("trace", &jsonschema.Schema{Type: "string", Description: "The field by which weir trace finds the records."})
		root.AllOf = append(root.AllOf, &jsonschema.Schema{If: isKind, Then: definition})
	}
	schema, err := json.MarshalIndent(root, "", " ")
	return append(schema, '\n'), err
}
