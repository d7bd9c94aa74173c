package agenttest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/agents/aggregate"
	"github.com/weir/weir/internal/agents/dedupe"
	"github.com/weir/weir/internal/agents/disk"
	"github.com/weir/weir/internal/agents/write"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/agenttest"
	"github.com/weir/weir/pkg/udr"
)

// flawed is a forwarder that keeps every rule but one.
type flawed struct {
	flaw     string
	receiver *string

	configured, prepared, cleaned bool
	text                          string
}

func (f *flawed) failIf(flaw string, now bool) error {
	if f.flaw == flaw && now {
		return errors.New("oops")
	}
	return nil
}

func (f *flawed) Configure(agent.Config) error {
	defer func() { f.configured = true }()
	return f.failIf("configures once", f.configured)
}

func (f *flawed) Prepare(b agent.Batch) error {
	if f.flaw == "remembers" || f.flaw == "remembers what was cancelled" {
		b.Message("", f.text)
	}
	f.prepared = true
	f.cleaned = false
	f.text = ""
	return nil
}

func (f *flawed) Consume(b agent.Batch, r *udr.Record) error {
	f.text += r.String()
	if f.flaw != "does not count" {
		b.Delivered(1)
	}
	return nil
}

func (f *flawed) Stage(agent.Batch) ([]agent.Staged, error) {
	staged := []agent.Staged{{Note: []byte(f.text)}}
	if f.flaw == "shows early" {
		*f.receiver = f.text
	} else if f.flaw != "remembers" {
		f.text = ""
	}
	return staged, nil
}

func (f *flawed) Cleanup() error {
	err := errors.Join(f.failIf("needs Prepare", !f.prepared), f.failIf("cleans once", f.cleaned))
	f.prepared, f.cleaned = false, true
	return err
}

func (f *flawed) PrePrepare(agent.Batch) error {
	f.cleaned = false
	return nil
}

func (f *flawed) Publish(_ context.Context, s agent.Staged) (agent.Delivery, error) {
	switch f.flaw {
	case "publishes from memory":
		*f.receiver = f.text
	case "publishes again":
		*f.receiver += string(s.Note)
	default:
		*f.receiver = string(s.Note)
	}
	return agent.Delivery{}, nil
}

func (f *flawed) Discard(context.Context, agent.Attempt) error {
	if f.flaw == "discards the winner" {
		*f.receiver = ""
	}
	return nil
}

func TestEachFlawOfAForwarderIsFound(t *testing.T) {
	for flaw, want := range map[string]string{
		"none":                         "<nil>",
		"does not count":               "does not add up",
		"remembers":                    "in a second attempt: the batch comes out differently",
		"needs Prepare":                "after Cleanup without Prepare: own: oops",
		"cleans once":                  "after Cleanup twice: oops",
		"remembers what was cancelled": "after a cancelled attempt: the batch comes out differently",
		"configures once":              "after a second Configure",
		"shows early":                  "output is visible before it is published",
		"publishes from memory":        "nothing is visible after the batch was published",
		"publishes again":              "a second publishing has changed the output",
		"discards the winner":          "a second Discard has changed the output",
	} {
		var receiver string
		_, err := agenttest.Run(t.Context(), agenttest.Case{
			Factory: agent.Define("own", func(struct{}) *flawed { return &flawed{flaw: flaw, receiver: &receiver} }),
			Records: calls(1), Visible: func() (string, error) { return receiver, nil },
		})
		if !strings.Contains(fmt.Sprint(err), want) || flaw == "none" && receiver != "Call{seconds: 1}" {
			t.Errorf("%s: expected %q but got %v, and %q was delivered", flaw, want, err, receiver)
		}
	}
}

// tape is a collector that keeps every rule but one.
type tape struct {
	flaw  string
	calls *int
}

func (c tape) again(flaw string) bool {
	if c.flaw == flaw {
		*c.calls++
	}
	return c.flaw == flaw && *c.calls > 1
}

func (c tape) Scan(_ context.Context, marks []agent.Mark) (agent.Scan, error) {
	if len(marks) > 0 && c.flaw != "ignores marks" || c.again("scans once") {
		return agent.Scan{}, nil
	}
	return agent.Scan{Ready: []agent.Source{{Key: "a", Name: "a", Size: 1}}}, nil
}

func (c tape) Open(context.Context, agent.Source) (io.ReadCloser, error) {
	content := map[bool]string{false: "x", true: "y"}[c.again("changes")]
	return io.NopCloser(strings.NewReader(content + map[bool]string{true: "!"}[c.flaw == "is longer"])), nil
}

func (c tape) Dispose(context.Context, agent.Source) error {
	if c.again("disposes once") {
		panic("gone")
	}
	return nil
}

func TestEachFlawOfACollectorIsFound(t *testing.T) {
	for flaw, want := range map[string]string{
		"none":          "<nil>",
		"scans once":    "with nothing committed, one scan found",
		"is longer":     "its Size is 1, but Open gave 2 bytes",
		"changes":       "a second attempt reads other bytes",
		"disposes once": "in a second Dispose: the agent panicked: gone",
		"ignores marks": "offered again after its commit",
	} {
		c := tape{flaw, new(int)}
		if _, err := agenttest.Run(t.Context(), agenttest.Case{Factory: agent.Define("own", func(struct{}) tape { return c })}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: expected %q but got %v", flaw, want, err)
		}
	}
}

// poster sends to the connection that a property names, and refuses a call of no length.
type poster struct {
	sent *string
	url  string
}

func (c *poster) Configure(config agent.Config) error {
	name, _ := config.System().Property("via")
	connection, err := config.System().Connection(name)
	c.url = connection.URL
	_, notRealtime := config.Realtime()
	return errors.Join(err, notRealtime)
}

func (c *poster) Send(_ context.Context, out agent.Outbox) (agent.Delivery, error) {
	for m, err := range out.Messages() {
		if err != nil {
			return agent.Delivery{}, err
		} else if m.Record.At(0).Int() == 0 {
			out.Refuse(m.Number, "empty")
		} else {
			*c.sent += c.url
		}
	}
	return agent.Delivery{}, nil
}

func TestASenderMaySendTwiceUnlessItClaimsNotTo(t *testing.T) {
	var sent string
	c := agenttest.Case{
		Factory: agent.Define("own", func(struct{}) *poster { return &poster{sent: &sent} }), Records: calls(0, 1),
		Realtime: true, Properties: map[string]string{"via": "hook"}, Connections: []agent.Connection{{Name: "hook", URL: "u"}},
	}
	if result, err := agenttest.Run(t.Context(), c); err != nil || sent != "uu" || fmt.Sprint(result.Rejects) != "[{REFUSED empty}]" {
		t.Errorf("sent %q: %+v, %v", sent, result, err)
	}
	c.Visible = func() (string, error) { return sent, nil }
	if _, err := agenttest.Run(t.Context(), c); !strings.Contains(fmt.Sprint(err), "a second publishing") {
		t.Errorf("got %v", err)
	}
}

func TestBuiltInAgentsKeepTheRules(t *testing.T) {
	type Use struct {
		ID string
		At time.Time
	}
	use, _ := udr.ValueOf(Use{"a", time.Unix(0, 0)})
	in, out := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(in, "a"), []byte("text"), 0o666); err != nil {
		t.Fatal(err)
	}
	listed := func() (string, error) {
		names, err := filepath.Glob(filepath.Join(out, "[^.]*"))
		return fmt.Sprint(len(names)), err
	}
	twice := []*udr.Record{use.Record(), use.Record()}
	for want, c := range map[string]agenttest.Case{
		"Duplicates:1":          {Factory: dedupe.Factory, Settings: "{key: id, time: at, window: 1d}", Records: twice},
		`Aggregate{id: "a", `:   {Factory: aggregate.Factory, Settings: "{key: id, time: at, fields: {n: count}}", Records: twice},
		"out:[116 101 120 116]": {Factory: disk.Factory, Settings: "{dir: " + in + ", after: delete, renamed_when_complete: true}"},
		"Cancelled:}":           {Factory: write.Factory, Settings: out, Bytes: []byte("text"), Visible: listed},
	} {
		if result, err := agenttest.Run(t.Context(), c); err != nil || !strings.Contains(fmt.Sprintf("%+v", result), want) {
			t.Errorf("%s: expected %s in %+v, %v", c.Factory.Kind(), want, result, err)
		}
	}
	if all, _ := os.ReadDir(out); len(all) != 1 {
		t.Errorf("write has left %v", all)
	}
}

func TestAMistakeInTheSettingsIsPlaced(t *testing.T) {
	_, err := agenttest.Run(t.Context(), agenttest.Case{Factory: dedupe.Factory, Settings: "key: id\nwindw: 1d", Records: calls(1)})
	if !strings.Contains(fmt.Sprint(err), `settings:2:1: dedupe: unknown setting "windw"; did you mean "window"?`) {
		t.Errorf("got %v", err)
	}
}
