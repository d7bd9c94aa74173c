package deploy_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Only the schemas in these modules are read. In go.mod they would add hundreds of others.
const (
	kubernetesModule = "k8s.io/kubernetes@v1.34.1"
	kedaModule       = "github.com/kedacore/keda/v2@v2.20.2"
)

func moduleDir(t *testing.T, module string) string {
	download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", module)
	download.Dir = t.TempDir()
	answer, err := download.Output()
	var found struct{ Dir string }
	if err := errors.Join(err, json.Unmarshal(answer, &found)); err != nil {
		t.Fatalf("cannot download %s: %v\n%s", module, err, answer)
	}
	return found.Dir
}

// manifests decodes each document of a kind, or all of them if kind is empty.
func manifests[T any](t *testing.T, kind string) (all []T) {
	for _, file := range must(filepath.Glob("../../deploy/kubernetes/*")) {
		for decoder := yaml.NewDecoder(bytes.NewReader(must(os.ReadFile(file)))); ; {
			var document map[string]any
			if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			if kind == "" || document["kind"] == kind {
				all = append(all, fromJSON[T](must(json.Marshal(document))))
			}
		}
	}
	if len(all) == 0 {
		t.Fatalf("there is no manifest of the kind %q", kind)
	}
	return all
}

func fromJSON[T any](text []byte) (value T) {
	must(0, json.Unmarshal(text, &value))
	return value
}

// closed makes a schema refuse the fields that it does not name, as kubectl does.
func closed(schema any) any {
	switch s := schema.(type) {
	case map[string]any:
		for _, part := range s {
			closed(part)
		}
		if s["type"] == "object" && s["properties"] != nil && s["additionalProperties"] == nil {
			s["additionalProperties"] = false
		}
	case []any:
		for _, part := range s {
			closed(part)
		}
	}
	return schema
}

func TestManifestsFitTheirSchemas(t *testing.T) {
	t.Parallel()
	compiler, openAPI := jsonschema.NewCompiler(), filepath.Join(moduleDir(t, kubernetesModule), "api/openapi-spec/v3")
	compiler.DefaultDraft(jsonschema.Draft4)
	for name, content := range map[string][]byte{
		"core": must(os.ReadFile(filepath.Join(openAPI, "api__v1_openapi.json"))),
		"apps": must(os.ReadFile(filepath.Join(openAPI, "apis__apps__v1_openapi.json"))),
		"keda": must(yaml.YAMLToJSON(must(os.ReadFile(filepath.Join(moduleDir(t, kedaModule), "config/crd/bases/keda.sh_scaledobjects.yaml"))))),
	} {
		must(0, compiler.AddResource(name, closed(fromJSON[any](content))))
	}
	for _, document := range manifests[map[string]any](t, "") {
		kind := document["kind"].(string)
		schema, err := compiler.Compile(map[any]string{
			"v1":               "core#/components/schemas/io.k8s.api.core.v1." + kind,
			"apps/v1":          "apps#/components/schemas/io.k8s.api.apps.v1." + kind,
			"keda.sh/v1alpha1": "keda#/spec/versions/0/schema/openAPIV3Schema",
		}[document["apiVersion"]])
		if err == nil {
			err = schema.Validate(document)
		}
		if err != nil {
			t.Errorf("%s %v: %v", kind, document["metadata"], err)
		}
	}
}

// A ScaledObject's own schema lets a trigger have any keys.
func TestTriggersFitTheirScalers(t *testing.T) {
	t.Parallel()
	type parameter struct {
		Name                string
		EnvVariableReadable bool
		AllowedValue        []string
	}
	parameters := map[string][]parameter{}
	for _, scaler := range fromJSON[struct {
		Scalers []struct {
			Type       string
			Parameters []parameter
		}
	}](must(os.ReadFile(filepath.Join(moduleDir(t, kedaModule), "schema/generated/scalers-schema.json")))).Scalers {
		parameters[scaler.Type] = scaler.Parameters
	}
	for _, scaled := range manifests[scaledObject](t, "ScaledObject") {
		for _, trigger := range scaled.Spec.Triggers {
			for key, value := range trigger.Metadata {
				name, fromEnv := strings.CutSuffix(key, "FromEnv")
				if !slices.ContainsFunc(parameters[trigger.Type], func(p parameter) bool {
					return p.Name == name && (p.EnvVariableReadable || !fromEnv) && (p.AllowedValue == nil || slices.Contains(p.AllowedValue, value))
				}) {
					t.Errorf("%s: KEDA's %s scaler does not take %s: %s", scaled.Metadata.Name, trigger.Type, key, value)
				}
			}
		}
	}
}
