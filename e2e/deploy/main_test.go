// These tests hold the Kubernetes manifests, the alert rules and the dashboard against the program.
package deploy_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/pkg/weir"
)

// TestMain lets the test binary stand in for weir, which spares a second link.
func TestMain(m *testing.M) {
	if os.Args[0] == "weir" {
		weir.Main()
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func command(ctx context.Context, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, must(os.Executable()))
	cmd.Args, cmd.Env = args, env
	return cmd
}

// serve starts a server that must exit well on SIGTERM when the test ends, and returns its URL.
func serve(t *testing.T, env []string, args ...string) string {
	address, log := must(local.FreeAddress()), new(bytes.Buffer)
	cmd := command(context.Background(), append(env, "WEIR_LISTEN="+address), args...)
	cmd.Stderr = log
	must(0, cmd.Start())
	t.Cleanup(func() {
		must(0, cmd.Process.Signal(syscall.SIGTERM))
		if err := cmd.Wait(); err != nil {
			t.Errorf("%s ended with %v:\n%s", args, err, log)
		}
	})
	return "http://" + address
}

// get returns the status 0 if nothing answers.
func get(url string) (status int, body string) {
	answer, err := http.Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer answer.Body.Close()
	return answer.StatusCode, string(must(io.ReadAll(answer.Body)))
}

// await asks until the answer is the one wanted, and returns its body.
func await(t *testing.T, url string, wanted func(status int, body string) bool) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if status, body := get(url); wanted(status, body) {
			return body
		} else if time.Now().After(deadline) {
			t.Fatalf("%s still answers %d: %s", url, status, body)
		}
	}
}

func isOK(status int, _ string) bool { return status == http.StatusOK }
