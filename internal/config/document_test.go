package config

import (
	"errors"
	"io/fs"
	"slices"
	"testing"

	"github.com/weir/weir/pkg/agent"
)

func TestAMarkedErrorIsOneMistake(t *testing.T) {
	err := errors.Join(agent.Fatal(fs.ErrPermission), agent.Outage(agent.Mistakef("connection", "it is away")))
	want := []agent.Mistake{{Message: "permission denied"}, {Setting: "connection", Message: "it is away"}}
	if got := Mistakes(err); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	for _, within := range []error{agent.ErrFatal, agent.ErrOutage, fs.ErrPermission} {
		if !errors.Is(err, within) {
			t.Errorf("%q is not found", within)
		}
	}
}
