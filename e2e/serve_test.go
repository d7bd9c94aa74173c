package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"os/exec"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

// serve starts weir serve on a free port until the scenario ends, and sets WEIR_SERVER.
func serve(ts *testscript.TestScript, _ []string) {
	server := exec.Command("weir", "serve", "--listen", "127.0.0.1:0")
	server.Dir, server.Env = ts.MkAbs("."), []string{"WEIR_TOKEN=" + ts.Getenv("WEIR_TOKEN"), "GORACE=halt_on_error=1"}
	log, err := server.StderrPipe()
	ts.Check(err)
	ts.Check(server.Start())
	var rest strings.Builder
	lines, copied := bufio.NewReader(log), make(chan struct{})
	ts.Defer(func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		<-copied
		if err := server.Wait(); err != nil {
			panic(err.Error() + "\n" + rest.String())
		}
	})
	defer func() {
		go func() { _, _ = io.Copy(&rest, lines); close(copied) }()
	}()
	for said := (struct{ Msg, Address string }{}); said.Msg != "ready"; {
		line, _ := lines.ReadBytes('\n')
		if json.Unmarshal(line, &said) != nil {
			ts.Fatalf("weir serve: %s", line)
		}
		ts.Setenv("WEIR_SERVER", "http://"+said.Address)
	}
}
