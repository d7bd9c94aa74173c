package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/internal/app"
)

func TestEachAgentHasItsRowInTheReference(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/agents.md")
	if err != nil {
		t.Fatal(err)
	}
	program, err := app.New(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, factory := range program.Catalog.Agents {
		if !strings.Contains(string(page), "[`"+factory.Kind()+"`](") {
			t.Errorf("docs/reference/agents.md has no row for %s", factory.Kind())
		}
	}
}
