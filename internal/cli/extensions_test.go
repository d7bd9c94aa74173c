package cli_test

import (
	"io"
	"strings"
	"testing"

	"github.com/weir/weir/internal/cli"
	"github.com/weir/weir/pkg/agent"
)

func TestABuildWithAClashOrAMisfitDoesNotStart(t *testing.T) {
	type Call struct{ N int }
	first := agent.DefineType[Call]()
	other := func() agent.Extension {
		type Call struct{ Text string }
		return agent.DefineType[Call]()
	}
	for want, extension := range map[string]agent.Extension{
		`two agents are named "disk"`:        agent.Define("disk", func(s struct{}) struct{} { return s }),
		`two formats are named "csv"`:        agent.Format{Name: "csv"},
		"two different types are named Call": other(),
		"only a struct can be a record type": agent.DefineType[int](),
		`the function "a-b" needs a name`:    agent.DefineFunction("a-b", strings.ToUpper),
	} {
		var problems strings.Builder
		if code := cli.Execute([]string{"agents"}, io.Discard, &problems, []agent.Extension{first, extension}); code != 1 || !strings.Contains(problems.String(), want) {
			t.Errorf("expected %q but got exit code %d: %s", want, code, &problems)
		}
	}
}
