package local

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// The kernel gives higher ports to outgoing connections, one of which could take
// a server's port while the server is down.
const firstPort, lastPort = 12_000, 32_000

var portsGiven sync.Map

// FreeAddress returns a loopback host:port that nothing listens on, and never the same twice.
func FreeAddress() (string, error) {
	var err error
	for range 1000 {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(lastPort-firstPort))
		if _, given := portsGiven.LoadOrStore(address, true); given {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", errors.Join(errors.New("no loopback port is free"), err)
}

func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

// Root returns the top of the weir checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "deploy", "local", "pom.xml")); err == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", errors.New("a local cluster must be started inside weir's source folder")
		}
	}
	return "", err
}

// makeFolder returns a new folder in dir, so that any number of servers can share that.
func makeFolder(dir, kind string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	for n := 1; err == nil; n++ {
		folder := filepath.Join(dir, fmt.Sprintf("%s-%d", kind, n))
		if err := os.Mkdir(folder, 0o755); !errors.Is(err, os.ErrExist) {
			return folder, err
		}
	}
	return "", err
}

// makePlace returns a new folder in dir and a free address, for one server.
func makePlace(dir, kind string) (folder, address string, err error) {
	folder, folderErr := makeFolder(dir, kind)
	address, addressErr := FreeAddress()
	return folder, address, errors.Join(folderErr, addressErr)
}

func writeLines(path string, lines []string) error {
	return os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

// findDaemon also looks where Debian keeps servers, which is not on every user's PATH.
func findDaemon(program, debianPackage string) (string, error) {
	for _, name := range []string{program, "/usr/sbin/" + program} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not on the PATH; install %s", program, debianPackage)
}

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
