//go:build cluster

package local_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
)

// The first is the Dockerfile's user, and the second stands for whoever has the checkout.
const weirID, ownerID = 10001, 1000

// setUp runs the setup service on a data folder in which the user has made some folders.
func setUp(t *testing.T, made map[string]os.FileMode) (data string) {
	data, err := os.MkdirTemp("", "weir-data-") // another user has no way into the test's own folder
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(data) })
	must(t, os.Chown(data, ownerID, ownerID))
	for name, mode := range made {
		folder := filepath.Join(data, name)
		must(t, os.MkdirAll(folder, mode))
		must(t, os.Chmod(folder, mode))
		must(t, os.Chown(folder, ownerID, ownerID))
	}
	if output, err := exec.Command("sh", "../setup.sh", t.TempDir(), data).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return data
}

func expectToMake(t *testing.T, user uint32, folder string) {
	t.Helper()
	mkdir := exec.Command("mkdir", folder)
	mkdir.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	if output, err := mkdir.CombinedOutput(); err != nil {
		t.Errorf("as %d: %v: %s", user, err, output)
	}
}

func TestSetupSharesFoldersThatTheUserHasMade(t *testing.T) {
	data := setUp(t, map[string]os.FileMode{".": 0o700, "in": 0o755, "out": 0o700})
	for _, folder := range []string{"in", "out"} {
		expectToMake(t, weirID, filepath.Join(data, folder, "weir's"))
		expectToMake(t, ownerID, filepath.Join(data, folder, "the user's"))
	}
}

func TestTheManualsBackupGoesWhereWeirMayWrite(t *testing.T) {
	manual, err := os.ReadFile("../../docs/operate/state.md")
	must(t, err)
	command := regexp.MustCompile(`docker compose run .* weir backup --cluster /data/(\S+)`).FindSubmatch(manual)
	if command == nil {
		t.Fatal("the manual's backup goes to no folder that setup has made")
	}
	expectToMake(t, weirID, filepath.Join(setUp(t, nil), string(command[1])))
}
