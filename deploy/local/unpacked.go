package local

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// findUnpacked finds a server of a Debian package that .ci/run unpacks in a folder of .tools, or else
// an installed one. env leads to the libraries that were unpacked with it.
func findUnpacked(folder, name, debianPackage string) (program string, env []string, err error) {
	root, err := Root()
	if err != nil {
		return "", nil, err
	}
	usr := filepath.Join(root, ".tools", folder, "usr")
	if program, err = exec.LookPath(filepath.Join(usr, "sbin", name)); err == nil {
		libraries, _ := filepath.Glob(filepath.Join(usr, "lib", "*-linux-*")) // the pattern is valid
		return program, append(os.Environ(), "LD_LIBRARY_PATH="+strings.Join(libraries, ":")), nil
	}
	program, err = findDaemon(name, debianPackage+", or unpack it in .tools/"+folder+" as .ci/run does")
	return program, nil, err
}
