// Package testbuild builds the programs that tests run. They are kept in bin/test, so each is
// linked once for all suites, and again only when its source has changed.
package testbuild

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

const module = "github.com/weir/weir"

// Weir returns the path of weir with its crash points. It has the race detector if the test does.
func Weir() (string, error) { return build("cmd/weir", hasRaceDetector()) }

// WeirWithoutRaceDetector returns the path of a weir that starts quickly.
func WeirWithoutRaceDetector() (string, error) { return build("cmd/weir", false) }

// WeirWithOwnAgents returns the path of a weir that also has the agents of e2e/ownagents.
func WeirWithOwnAgents() (string, error) { return build("e2e/cluster/weir", hasRaceDetector()) }

// build takes the folder of a main package, from the root of the repository.
func build(source string, race bool) (string, error) {
	found, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("find weir's source: %w", err)
	}
	root := strings.TrimSpace(string(found))
	command := exec.Command("go", "build", "-buildvcs=false", "-tags=crashpoints", fmt.Sprint("-race=", race),
		"-ldflags=-w -X "+module+"/internal/cli.releaseVersion=v0.0.0-e2e")
	command.Dir = filepath.Join(root, source)
	dir := filepath.Join(root, "bin", "test", filepath.Dir(source))
	if race {
		dir += "-race"
	} else if hasRaceDetector() {
		// Only the race detector needs cgo. Without it, this is the build that make test has made in CI.
		command.Env = append(command.Environ(), "CGO_ENABLED=0")
	}
	program := filepath.Join(dir, "weir")
	command.Args = append(command.Args, "-o", program)

	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	if err := lock.Lock(); err != nil {
		return "", fmt.Errorf("wait for another build of %s: %w", source, err)
	}
	defer lock.Close()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", source, err, output)
	}
	return program, nil
}

func hasRaceDetector() bool {
	info, known := debug.ReadBuildInfo()
	return known && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
