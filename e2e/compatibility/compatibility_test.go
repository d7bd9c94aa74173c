// Package compatibility holds the public packages to their baseline in testdata.
package compatibility

import (
	"bytes"
	"errors"
	"flag"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

var update = flag.Bool("update", false, "make the present API the baseline")

const (
	module      = "github.com/weir/weir"
	baselineDir = "testdata"
)

// ownMethod matches a new method of an interface that only weir implements, as package agent says.
var ownMethod = regexp.MustCompile(`^\./pkg/agent\.(Config|System|Workflow|Batch|Batching|Realtime|Allocator|Outcomes|Execution|Keys|Aggregates|Intake|Outbox|Stream|Table)\.\w+: added$`)

// ownUse matches the names that are exported only because weir's other packages need them.
var ownUse = regexp.MustCompile(`^\./pkg/(agent\.(Factory\.(New|NewSettings)|Source\.Earlier)|udr\.\(\*Record\)\.(Reset|Seal|Sealed|Compute)): `)

func TestThePublicAPIHasNoIncompatibleChange(t *testing.T) {
	present := loadAPI(t)
	if *update {
		writeBaseline(t, present)
	}
	promised := readBaseline(t)
	for _, change := range apidiff.ModuleChanges(&apidiff.Module{Path: module, Packages: promised}, &apidiff.Module{Path: module, Packages: present}).Changes {
		if !change.Compatible && !ownMethod.MatchString(change.Message) && !ownUse.MatchString(change.Message) {
			t.Error(change.Message)
		}
	}
}

func loadAPI(t *testing.T) (api []*types.Package) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: "../.."}, "./pkg/...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("cannot load the packages: %v", err)
	}
	for _, p := range loaded {
		api = append(api, p.Types)
	}
	return api
}

// writeBaseline leaves out all positions, so the files change only when the API does.
func writeBaseline(t *testing.T, api []*types.Package) {
	for _, p := range api {
		var data bytes.Buffer
		err := gcexportdata.Write(&data, nil, p)
		if err = errors.Join(err, os.WriteFile(filepath.Join(baselineDir, p.Name()+".api"), data.Bytes(), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
}

func readBaseline(t *testing.T) (api []*types.Package) {
	files, err := os.ReadDir(baselineDir)
	if err != nil || len(files) == 0 {
		t.Fatalf("there is no baseline: %v", err)
	}
	imported := map[string]*types.Package{}
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(baselineDir, file.Name()))
		if err != nil {
			t.Fatal(err)
		}
		p, err := gcexportdata.Read(bytes.NewReader(data), token.NewFileSet(), imported, module+"/pkg/"+strings.TrimSuffix(file.Name(), ".api"))
		if err != nil {
			t.Fatal(err)
		}
		api = append(api, p)
	}
	return api
}
