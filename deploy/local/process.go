// Package local runs a cluster without Docker: real Kafka, Redis and PostgreSQL, and the
// weir services of docker-compose.yml, as child processes on loopback ports. It knows
// weir only as a program, and imports none of it.
package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

// hangTimeout only ends a wait that would otherwise never end.
const hangTimeout = 3 * time.Minute

// Process is a child that can be ended and started again, with the same ports and data.
type Process struct {
	// LogFile holds the output of all its starts.
	LogFile string

	args, env []string
	dir       string
	user      *syscall.Credential
	// readyText is what it logs once it serves. If there is none, Start does not wait.
	readyText string
	// stopSignal asks it to stop, and killSignal ends it and its own children at once.
	stopSignal, killSignal syscall.Signal

	mu   sync.Mutex
	life *life
}

// life is one start of a process.
type life struct {
	*os.Process
	ended chan struct{}
	end   error
}

func newProcess(logFile, readyText string, args ...string) *Process {
	return &Process{LogFile: logFile, readyText: readyText, args: args, stopSignal: syscall.SIGTERM, killSignal: syscall.SIGKILL}
}

// Start starts the process, unless it is running, and waits until it serves.
func (p *Process) Start() error {
	if p.Running() {
		return nil
	}
	earlier := len(p.Log())
	if err := p.launch(); err != nil {
		return err
	}
	return p.await(func() bool { return p.readyText == "" || strings.Contains(p.Log()[earlier:], p.readyText) })
}

// await waits until the process is ready, and kills one that never is.
func (p *Process) await(isReady func() bool) error {
	for deadline := time.Now().Add(hangTimeout); ; time.Sleep(20 * time.Millisecond) {
		alive := p.Running()
		if isReady() {
			return nil
		}
		if !alive || time.Now().After(deadline) {
			p.Kill()
			return fmt.Errorf("%s did not start:\n%s", p.args[0], p.LogTail(20))
		}
	}
}

func (p *Process) launch() error {
	log, err := os.OpenFile(p.LogFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.args[0], p.args[1:]...)
	cmd.Dir = p.dir
	cmd.Env = p.env
	cmd.Stdout = log
	cmd.Stderr = log
	// A group of its own spares it the terminal's Ctrl-C, so the parent can stop things in order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: p.user}
	dieWithParent(cmd.SysProcAttr, p.killSignal)

	started, l := make(chan error), &life{ended: make(chan struct{})}
	go func() {
		// To Linux the parent is the thread, which must therefore last as long as the child.
		runtime.LockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			l.end = cmd.Wait()
			close(l.ended)
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	l.Process = cmd.Process
	p.mu.Lock()
	defer p.mu.Unlock()
	p.life = l
	return nil
}

// run runs a program that ends by itself.
func (p *Process) run() error {
	if err := p.launch(); err != nil {
		return err
	}
	return p.Wait()
}

func (p *Process) current() *life {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.life
}

// Running reports whether the process has started and not ended.
func (p *Process) Running() bool {
	l := p.current()
	if l == nil {
		return false
	}
	select {
	case <-l.ended:
		return false
	default:
		return true
	}
}

// PID returns the ID of the latest start.
func (p *Process) PID() int { return p.current().Pid }

// Signal sends a signal to the process, if it is running.
func (p *Process) Signal(signal syscall.Signal) {
	if p.Running() {
		_ = p.current().Signal(signal) // it may have ended since
	}
}

// Wait waits for the process to end. The error of a failure wraps an [exec.ExitError].
func (p *Process) Wait() error {
	l := p.current()
	if l == nil {
		return nil
	}
	select {
	case <-l.ended:
	case <-time.After(hangTimeout):
		p.Signal(syscall.SIGKILL)
		<-l.ended
	}
	if l.end != nil {
		return fmt.Errorf("%s: %w\n%s", p.args[0], l.end, p.LogTail(20))
	}
	return nil
}

// Stop asks a running process to end, and waits until it has.
func (p *Process) Stop() error {
	if !p.Running() {
		return nil
	}
	p.Signal(p.stopSignal)
	err := p.Wait()
	// Java reports an orderly end by a signal as a shell would.
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.ExitCode() == 128+int(p.stopSignal) {
		return nil
	}
	return err
}

// Kill ends the process as a crash would, and waits until it is gone.
func (p *Process) Kill() {
	p.Signal(p.killSignal)
	_ = p.Wait() // it was killed
}

// Restart stops the process, if it is running, and starts it again.
func (p *Process) Restart() error {
	if err := p.Stop(); err != nil {
		return err
	}
	return p.Start()
}

// Log returns all that the process has written.
func (p *Process) Log() string {
	content, _ := os.ReadFile(p.LogFile) // there is none before the first start
	return string(bytes.TrimSpace(content))
}

// LogTail returns the last lines of the log.
func (p *Process) LogTail(lines int) string {
	all := strings.Split(p.Log(), "\n")
	return strings.Join(all[max(len(all)-lines, 0):], "\n")
}

// Service is one process of one of weir's [Services].
type Service struct {
	*Process
	// URL is where it answers /healthz, /readyz and /metrics.
	Name, URL string
}

// Get returns the body at a path, and an error unless the status is 200.
func (s *Service) Get(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+path, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s of %s: %s: %s", path, s.Name, response.Status, body)
	}
	return string(body), err
}

// AwaitReady waits until /readyz says that the service can work.
func (s *Service) AwaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, hangTimeout)
	defer cancel()
	for ; ; time.Sleep(100 * time.Millisecond) {
		_, err := s.Get(ctx, "/readyz")
		if err == nil {
			return nil
		}
		if !s.Running() || ctx.Err() != nil {
			return fmt.Errorf("%s did not become ready: %w\n%s", s.Name, err, s.LogTail(10))
		}
	}
}
