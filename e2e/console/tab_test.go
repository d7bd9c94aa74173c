//go:build cluster

package console

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/weir/weir/e2e/scenario"
)

func (s *site) await(what string, holds func() bool) {
	s.Helper()
	for start := time.Now(); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Since(start) > scenario.Timeout/2 {
			s.Fatalf("waited in vain for %s", what)
		}
	}
}

// tab is a browser's tab with cookies of its own. An error in its console fails the test.
type tab struct {
	*site
	ctx       context.Context
	downloads string

	mu     sync.Mutex
	errors []string
}

func (s *site) newTab() *tab {
	s.Helper()
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	p := &tab{site: s, ctx: ctx, downloads: s.TempDir()}
	s.Cleanup(closeTab)
	p.do(chromedp.EmulateViewport(1360, 860))
	_, err := chromedp.CallBrowser(ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllow, DownloadPath: p.downloads, BrowserContextID: chromedp.FromContext(ctx).BrowserContextID,
	})
	s.must(err)
	// Only one window could have the focus, and the others' pages would rest.
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	s.must(err)
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			} else if message.Type == chromedp.ConsoleError || message.Type == chromedp.ConsoleException {
				p.mu.Lock()
				p.errors = append(p.errors, message.Text+" at "+message.URL)
				p.mu.Unlock()
			}
		}
	}()
	s.Cleanup(func() {
		if s.Failed() {
			s.Logf("the page shows:\n%s", p.text("body"))
		}
		if errors := p.takeErrors(); len(errors) > 0 {
			s.Errorf("the browser's console has errors:\n%s", strings.Join(errors, "\n"))
		}
	})
	p.navigate(s.api.Server)
	return p
}

// navigate loads a page. Only that needs the browser's report of each request, which is much to decode.
func (p *tab) navigate(url string) {
	p.Helper()
	_, err := chromedp.Call(p.ctx, network.Enable, network.EnableParams{})
	p.must(err)
	p.do(chromedp.Navigate(url))
	_, err = chromedp.Call(p.ctx, network.Disable, cdp.Empty{})
	p.must(err)
}

func (p *tab) takeErrors() (errors []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	errors, p.errors = p.errors, nil
	return errors
}

// expectError waits for the one error that a refused request leaves in the console.
func (p *tab) expectError(text string) {
	p.Helper()
	var errors []string
	p.await("an error with "+text, func() bool {
		errors = p.takeErrors()
		return len(errors) > 0
	})
	if len(errors) != 1 || !strings.Contains(errors[0], text) {
		p.Errorf("expected one error with %q, but got %q", text, errors)
	}
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	p.must(chromedp.Do(p.ctx, steps...))
}

// call returns what a function of the page does, or the zero T while the page is being replaced.
func call[T any](p *tab, function string, args ...any) T {
	text, _ := json.Marshal(append([]any{}, args...)) // they are strings
	ctx, cancel := context.WithTimeout(p.ctx, scenario.Timeout/4)
	defer cancel()
	result, _ := chromedp.Run(ctx, chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, text), chromedp.EvalAwaitPromise))
	return result
}

// text returns what the elements of a selector show, with single spaces.
func (p *tab) text(selector string) string {
	const read = `s => [...document.querySelectorAll(s)].map(e => e.innerText ?? [...e.querySelectorAll("text")].map(t => t.textContent).join(" ")).join(" ")`
	return strings.Join(strings.Fields(call[string](p, read, selector)), " ")
}

func (p *tab) see(selector string, texts ...string) {
	p.Helper()
	for _, text := range texts {
		p.await(fmt.Sprintf("%s to show %q", selector, text), func() bool { return strings.Contains(p.text(selector), text) })
	}
}

// use waits for a control that a user could reach, and calls a function with it. Finding and
// using are one step, since a live page may replace the control between two.
func (p *tab) use(selector, text, function string) {
	p.Helper()
	find := `(s, text) => {
		const e = [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(s)]
			.find(e => e.checkVisibility() && !e.matches(":disabled, [inert] *") && (e.ariaLabel ?? e.textContent).startsWith(text));
		return Boolean(e) && ((` + function + `)(e), true);
	}`
	p.await(fmt.Sprintf("%s %q", selector, text), func() bool { return call[bool](p, find, selector, text) })
}

// click clicks the first link, button or box whose name starts with text.
func (p *tab) click(text string) {
	p.Helper()
	p.use("main a, main button, dialog button, aside button, .login button, input[type=checkbox], label.check", text,
		`e => e.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true}))`)
}

// open goes to a page of the menu.
func (p *tab) open(page string) {
	p.Helper()
	p.use("aside nav a", page, "e => e.click()")
	p.await(page, func() bool { return call[string](p, "() => document.title") == page+" · weir" })
}

// visit goes to an address, and waits until all of its page has loaded.
func (p *tab) visit(address string) {
	p.Helper()
	call[bool](p, `address => location.hash === address || new Promise(shown => { addEventListener("hashchange", () => shown(true), {once: true}); location.hash = address; })`, address)
	p.awaitLoaded(address)
}

func (p *tab) awaitLoaded(page string) {
	p.Helper()
	p.await(page+" to load", func() bool { return call[bool](p, `() => !document.querySelector("[aria-busy]")`) })
}

// openFirstRow follows the first link in a table.
func (p *tab) openFirstRow() {
	p.Helper()
	p.use("tbody a", "", "e => e.click()")
}

// confirm answers a dialog, and waits for it to close with a notice. The page keeps the
// notice's text, since on a busy machine it may fade between two polls.
func (p *tab) confirm(verb, notice string) {
	p.Helper()
	p.use("dialog button", verb, `e => {
		const notices = document.querySelector("#notices");
		window.noticed = "";
		new MutationObserver(() => (window.noticed += notices.innerText)).observe(notices, {childList: true});
		e.click();
	}`)
	p.await("the notice "+notice, func() bool { return strings.Contains(call[string](p, "() => window.noticed"), notice) })
}

func (p *tab) insert(text string) {
	p.Helper()
	_, err := chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text})
	p.must(err)
}

func (p *tab) fill(name, text string) {
	p.Helper()
	p.use(fmt.Sprintf("input[name=%q]", name), "", "e => { e.focus(); e.select(); }")
	p.insert(text)
}

// retype replaces some of the editor's text.
func (p *tab) retype(was, now string) {
	p.Helper()
	p.await("the text "+was, func() bool { return strings.Contains(p.typed(), was) })
	p.use("textarea", "", fmt.Sprintf("e => { const at = e.value.indexOf(%q); e.focus(); e.setSelectionRange(at, at + %d); }", was, len(was)))
	p.insert(now)
}

// typed returns the text of the editor's file that is in sight.
func (p *tab) typed() string {
	return call[string](p, `() => [...document.querySelectorAll("textarea")].find(e => e.checkVisibility())?.value ?? ""`)
}

// seeNo waits until a selector no longer shows a text.
func (p *tab) seeNo(selector, text string) {
	p.Helper()
	p.await(fmt.Sprintf("%s not to show %q", selector, text), func() bool { return !strings.Contains(p.text(selector), text) })
}

func (p *tab) seeValue(selector, property, want string) {
	p.Helper()
	p.await(fmt.Sprintf("the %s of %s to be %q", property, selector, want), func() bool {
		return call[string](p, `(s, property) => String(document.querySelector(s)?.[property])`, selector, property) == want
	})
}

func (p *tab) press(keys string) {
	p.Helper()
	p.do(chromedp.KeyEvent(keys))
}

func (p *tab) pick(selector, value string) {
	p.Helper()
	p.use(fmt.Sprintf("%s:has([value=%q])", selector, value), "", fmt.Sprintf(`e => { e.value = %q; e.dispatchEvent(new Event("change", {bubbles: true})); }`, value))
}

func (p *tab) upload(path string) {
	p.Helper()
	p.use("input[type=file]", "", `e => e.id = "chooser"`)
	p.do(chromedp.SetUploadFiles(chromedp.CSS("#chooser"), []string{path}))
	call[bool](p, `() => document.querySelector("#chooser").removeAttribute("id")`)
}

// downloaded waits for a file, which has its name only once it is whole.
func (p *tab) downloaded(name string) string {
	p.Helper()
	var content []byte
	p.await("the download of "+name, func() bool {
		content, _ = os.ReadFile(filepath.Join(p.downloads, name))
		return len(content) > 0
	})
	return string(content)
}

func (p *tab) signIn() *tab {
	p.Helper()
	p.fill("name", "ada")
	p.fill("password", password)
	p.do(chromedp.KeyEvent("\r"))
	p.see("h1", "Overview")
	return p
}

// screenshot waits until the page has loaded, checks that it has no fault of its own, and saves its pictures if asked to.
func (p *tab) screenshot(name string) {
	p.Helper()
	p.awaitLoaded(name)
	if fault := p.text(".live > :first-child > .fault"); fault != "" {
		p.Errorf("%s: %s", name, fault)
	}
	if *screenshots == "" {
		return
	}
	p.must(os.MkdirAll(*screenshots, 0o777))
	for _, look := range []struct {
		name, theme string
		width       int64
	}{{"narrow", "light", 400}, {"dark", "dark", 1360}, {"light", "light", 1360}} {
		p.do(chromedp.EmulateViewport(look.width, 860))
		if call[bool](p, `theme => { document.documentElement.dataset.theme = theme; return document.documentElement.scrollWidth > innerWidth; }`, look.theme) {
			p.Errorf("%s is wider than a %s screen", name, look.name)
		}
		picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		p.must(err)
		p.must(os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), picture, 0o666))
	}
}
