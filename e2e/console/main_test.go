//go:build cluster

// Package console tests the web console in Chromium, as its users meet it. With
// -screenshots DIR it also saves a picture of each page, in both themes and on a phone.
package console

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/weir/weir/e2e/scenario"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/weir"
)

const (
	// asWeir makes the test's own program weir, which saves building one.
	asWeir   = "CONSOLE_TEST_IS_WEIR"
	token    = "the server's own token"
	password = "pässword of ten"
)

var (
	screenshots = flag.String("screenshots", "", "a `folder` for pictures of the pages")
	browser     context.Context
)

func TestMain(m *testing.M) {
	if os.Getenv(asWeir) != "" {
		weir.Main()
		return
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.StartTimeout(scenario.Timeout),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		// The whole browser would draw its own bars and menus for each test, which costs more than the pages do.
		chromedp.ExecPath("chromium-headless-shell"))
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	defer free()
	var quit func()
	browser, quit = chromedp.NewContext(allocator)
	defer quit()
	if err := chromedp.Do(browser); err != nil {
		panic(fmt.Sprint("cannot start chromium-headless-shell, which these tests need: ", err))
	}
	m.Run()
}

// site is a folder that holds the example rate-calls, and the weir that works in it.
type site struct {
	testing.TB
	dir string
	api *client.Client
	// env holds further settings for the weirs that start.
	env []string
	// process is that of the weir that was last started.
	process *os.Process
}

func newSite(t testing.TB) *site {
	if test, isTest := t.(*testing.T); isTest {
		test.Parallel()
	}
	s := &site{TB: t, dir: t.TempDir()}
	s.addExample("rate-calls")
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, content string) string {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
	s.must(os.WriteFile(s.path(name), []byte(content), 0o666))
	s.must(scenario.Age(s.path(name)))
	return s.path(name)
}

func (s *site) command(ctx context.Context, args ...string) *exec.Cmd {
	self, err := os.Executable()
	s.must(err)
	command := exec.CommandContext(ctx, self, args...)
	command.Dir, command.Env = s.dir, append(os.Environ(), asWeir+"=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(os.Interrupt) }, scenario.Timeout
	return command
}

// start runs a weir until the test ends, and returns once it has said where it listens.
func (s *site) start(token string, args ...string) {
	s.Helper()
	ctx, interrupt := context.WithCancel(context.Background())
	command := s.command(ctx, args...)
	command.Env = append(command.Env, "WEIR_TOKEN="+token)
	command.Env = append(command.Env, s.env...)
	stderr, err := command.StderrPipe()
	s.must(err)
	s.must(command.Start())
	s.process = command.Process
	var log strings.Builder
	addresses := make(chan string, 1)
	go func() {
		defer close(addresses)
		for lines, pattern := bufio.NewScanner(stderr), regexp.MustCompile(`127\.0\.0\.1:\d+`); lines.Scan(); log.WriteString(lines.Text() + "\n") {
			if address := pattern.FindString(lines.Text()); address != "" && pattern.FindString(log.String()) == "" {
				addresses <- address
			}
		}
	}()
	s.Cleanup(func() {
		interrupt()
		<-addresses
		_ = command.Wait()
		if !command.ProcessState.Success() || strings.Contains(log.String(), password) || s.Failed() {
			s.Errorf("weir has ended with %s:\n%s", command.ProcessState, &log)
		}
	})
	s.api = &client.Client{Server: "http://" + <-addresses, Token: token}
	s.await("weir to be ready", func() bool {
		_, err := s.api.System(s.Context())
		return err == nil
	})
}

// serve starts a server with one user, and deploys a folder.
func (s *site) serve(user client.Role, folder string, flags ...string) {
	s.Helper()
	s.start(token, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	_, err := s.api.SetUser(s.Context(), client.UserChange{Name: "root", Role: client.Admin})
	s.must(err)
	_, err = s.api.SetUser(s.Context(), client.UserChange{Name: "ada", Role: user, Password: password})
	s.must(err)
	s.deploy(folder)
}

// addExample puts a further one into the site's folder.
func (s *site) addExample(name string) {
	s.must(os.CopyFS(s.path(name), os.DirFS("../../examples/"+name)))
	s.must(os.RemoveAll(s.path(name + "/out")))
	s.must(scenario.Age(s.dir))
}

func (s *site) read(name string) string {
	s.Helper()
	content, err := os.ReadFile(s.path(name))
	s.must(err)
	return string(content)
}

func (s *site) replace(name, was, now string) {
	s.Helper()
	content := s.read(name)
	if !strings.Contains(content, was) {
		s.Fatalf("%s lacks %q", name, was)
	}
	s.write(name, strings.Replace(content, was, now, 1))
}

func (s *site) deploy(folder string, flags ...string) {
	s.Helper()
	deploy := s.command(s.Context(), append([]string{"deploy", folder, "--server", s.api.Server}, flags...)...)
	deploy.Env = append(deploy.Env, "WEIR_TOKEN="+s.api.Token)
	if output, err := deploy.CombinedOutput(); err != nil {
		s.Fatalf("%v: %s", err, output)
	}
}

// runOnce waits for a run of a workflow to end.
func (s *site) runOnce(workflow string, vars ...string) {
	s.Helper()
	s.awaitEnd(s.startRun(client.Start{Workflow: workflow, Vars: varsOf(vars...)}))
}

func (s *site) startRun(request client.Start) int64 {
	s.Helper()
	run, err := s.api.Start(s.Context(), request)
	s.must(err)
	return run.ID
}

func varsOf(pairs ...string) map[string]client.Var {
	vars := map[string]client.Var{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		vars[name] = client.Var{Value: value}
	}
	return vars
}

func (s *site) awaitEnd(id int64) {
	s.Helper()
	s.await("the run to end", func() bool {
		run, err := s.api.Status(s.Context(), id)
		s.must(err)
		return !run.Ended.IsZero()
	})
}

func (s *site) openEntries() (open int64) {
	s.Helper()
	counts, err := s.api.CountEntries(s.Context(), client.EntryQuery{})
	s.must(err)
	for _, n := range counts {
		open += n
	}
	return open
}

// awaitOutput waits until a folder has a row that ends so.
func (s *site) awaitOutput(folder, end string) {
	s.Helper()
	s.await("a row that ends in "+end, func() bool {
		rows, err := scenario.ReadRows(s.path(folder))
		s.must(err)
		return strings.Contains(strings.Join(rows, ""), end+"\n")
	})
}
