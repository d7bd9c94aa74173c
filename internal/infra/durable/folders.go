package durable

import (
	"path/filepath"
	"strings"
)

// Outermost returns the highest of some folders that holds dir, or else dir.
func Outermost(dir string, folders []string) string {
	for _, folder := range folders {
		if strings.HasPrefix(dir, folder+string(filepath.Separator)) {
			dir = folder
		}
	}
	return dir
}
