package cli

import (
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/weir/weir/internal/batch"
)

// screen is the [app.Display] of a command. It shows events as they come and, on a terminal, a progress bar below them.
type screen struct {
	stderr   io.Writer
	terminal bool

	mu             sync.Mutex
	bar            *progressbar.ProgressBar
	expected, read int64
}

func newScreen(stderr io.Writer) *screen {
	file, isFile := stderr.(*os.File)
	return &screen{stderr: stderr, terminal: isFile && term.IsTerminal(int(file.Fd()))}
}

// Expect adds bytes that are to be read.
func (s *screen) Expect(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected += bytes
}

// Advance adds bytes that have been read. A bar that fails to draw is no reason to stop.
func (s *screen) Advance(bytes int64) {
	if !s.terminal {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.read += bytes
	if s.read >= s.expected {
		s.clearLocked()
		return
	}
	if s.bar == nil {
		s.bar = progressbar.NewOptions64(s.expected,
			progressbar.OptionSetWriter(s.stderr), progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
			progressbar.OptionSetPredictTime(true), progressbar.OptionSetWidth(24),
			progressbar.OptionThrottle(100*time.Millisecond))
	}
	if s.bar.GetMax64() != s.expected {
		s.bar.ChangeMax64(s.expected)
	}
	_ = s.bar.Set64(s.read)
}

// Clear takes the bar away until there is more to read.
func (s *screen) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clearLocked()
}

func (s *screen) clearLocked() {
	if s.bar != nil {
		_ = s.bar.Clear()
	}
	s.bar = nil
	s.expected = 0
	s.read = 0
}

func (s *screen) Show(event batch.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		_ = s.bar.Clear()
	}
	fmt.Fprintln(s.stderr, describeEvent(string(event.Level), event.Agent, event.Message))
}

func describeEvent(level, agent, message string) string {
	return printable(fmt.Sprintf("%s: %s: %s", level, agent, message))
}

func (s *screen) ConsoleAt(address net.Addr) {
	fmt.Fprintf(s.stderr, "The console is at http://%s\n", address)
}
