package cli

import (
	"cmp"
	"runtime/debug"
)

const modulePath = "github.com/weir/weir"

// releaseVersion is set by the linker, in make release.
var releaseVersion string

// version is weir's own, also in a program that has weir as a dependency.
func version() string {
	var built string
	if info, known := debug.ReadBuildInfo(); known {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == modulePath {
				built = cmp.Or(module.Replace, module).Version
			}
		}
	}
	return cmp.Or(releaseVersion, built, "(devel)")
}
