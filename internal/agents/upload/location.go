package upload

import (
	"context"
	"path"
	"strings"

	"github.com/weir/weir/pkg/agent"
)

// Locate implements [agent.Locator].
func (u *uploader) Locate(agent.System) agent.Location {
	return agent.Location{Place: strings.TrimSuffix(u.server.Account(), "/") + path.Join("/", u.settings.Dir), Pattern: u.settings.Name}
}

// IsEmpty implements [plan.Inspector].
func (u *uploader) IsEmpty(ctx context.Context) (bool, error) {
	if err := u.server.MakeDir(ctx, u.settings.Dir); err != nil {
		return false, err
	}
	files, err := u.server.List(ctx, u.settings.Dir, func(name string) bool { return !strings.HasPrefix(name, ".") })
	return len(files) == 0, err
}
