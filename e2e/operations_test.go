package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/e2e/scenario"
)

// oneMachine is weir serve on a data folder.
type oneMachine struct {
	dir    string
	server *exec.Cmd
}

func (m *oneMachine) kill() {
	if m.server != nil {
		_ = m.server.Process.Kill()
		_ = m.server.Wait()
	}
}

func (m *oneMachine) Log() string {
	log, _ := os.ReadFile(filepath.Join(m.dir, "log"))
	return string(log)
}

func (m *oneMachine) Boot(env ...string) (server, token string, err error) {
	m.kill()
	log, err := os.OpenFile(filepath.Join(m.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return "", "", err
	}
	defer log.Close()
	earlier := len(m.Log())
	m.server = exec.Command("weir-with-own-agents", "serve", "--listen", "127.0.0.1:0")
	m.server.Dir = m.dir
	m.server.Stderr = log
	m.server.Env = append(env, "WEIR_TOKEN=sesame")
	if err := m.server.Start(); err != nil {
		return "", "", err
	}
	for start := time.Now(); time.Since(start) < scenario.Timeout; time.Sleep(10 * time.Millisecond) {
		if said := m.Log()[earlier:]; strings.Contains(said, `"msg":"ready"`) {
			var listening struct{ Address string }
			err := json.NewDecoder(bytes.NewBufferString(said)).Decode(&listening)
			return "http://" + listening.Address, "sesame", err
		} else if strings.Contains(said, "\nweir: ") {
			break
		}
	}
	return "", "", errors.New(m.Log())
}

func (m *oneMachine) Offline(verb, dir string) error {
	m.kill()
	if said, err := exec.Command("weir", verb, dir, "--data", filepath.Join(m.dir, ".weir")).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}
	return nil
}

func newMachine(t *testing.T) scenario.Stack {
	m := &oneMachine{dir: t.TempDir()}
	t.Cleanup(func() {
		m.kill()
		if strings.Contains(m.Log(), "DATA RACE") {
			t.Error(m.Log())
		}
	})
	return m
}

func TestLong_OperationsOnOneMachine(t *testing.T) {
	t.Parallel()
	scenario.Run(t, "operations", newMachine(t), bin)
}

func TestLong_CorrectionsOnAServer(t *testing.T) {
	t.Parallel()
	scenario.Run(t, "corrections", newMachine(t), bin)
}

func TestLong_RenamingOnAServer(t *testing.T) {
	t.Parallel()
	scenario.Run(t, "renaming", newMachine(t), bin)
}

func TestLong_AFolderOfNoticesOnAServer(t *testing.T) {
	t.Parallel()
	scenario.Run(t, "notices", newMachine(t), bin)
}
