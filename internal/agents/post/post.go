// Package post is the forwarder that sends records to an HTTP server, as JSON or forms. It sends
// each at least once, under an ID by which the receiver can drop a repeat.
package post

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// requestBytes is under what web servers take unless they are set otherwise.
const requestBytes = 900 << 10

// forgotten stands for the receiver's refusal where a resend could be billed twice.
const forgotten = batch.Forgotten + "; an earlier try may have delivered it, so look there before you replay it with --force or --received"

// Factory makes HTTP forwarders.
var Factory = agent.Define("post", func(s Settings) *poster { return &poster{Settings: s} }).
	WithSummary("Posts records to an HTTP receiver.")

type poster struct {
	Settings
	profile agent.Connection
	mapping mapping
	// client is made at the first request.
	client *http.Client
	pause  *pause
}

func (p *poster) Configure(config agent.Config) (err error) {
	shared, _ := config.Shared(func() (any, error) { return new(pause), nil }) // which cannot fail
	p.pause = shared.(*pause)
	p.profile, err = connect.Find(config, p.Connection, connect.Web)
	err = errors.Join(err, p.check())
	input := config.Input()
	if input == nil || input.Kind() != udr.KindRecord {
		return errors.Join(err, agent.Mistakef("", "it takes records, not bytes"))
	}
	var mistakes error
	p.mapping, mistakes = newMapping(p.Settings, input)
	return errors.Join(err, mistakes)
}

// Send implements [agent.Sender].
func (p *poster) Send(ctx context.Context, out agent.Outbox) (agent.Delivery, error) {
	t, err := resume(out)
	if err != nil {
		return agent.Delivery{}, err
	}
	if err := p.sendRest(ctx, t); err != nil {
		_ = t.save(t.progress) // without it the next try only sends more again
		return agent.Delivery{}, err
	}
	address := connect.AddressOf(p.profile) // whose path may hold a token
	return agent.Delivery{Location: fmt.Sprint(address.Scheme, "://", address.Host, "/", out.TxnID())}, nil
}

func (p *poster) sendRest(ctx context.Context, t *try) error {
	requests := splitter{
		post: func(items []item) (string, error) {
			if p.Window > 0 && time.Since(t.out.Committed()) > p.Window {
				return forgotten, nil
			}
			return p.deliver(ctx, t, items)
		},
		refuse: t.refuse,
		probes: maxProbes,
	}
	var items []item
	var size int
	for m, err := range t.out.Messages() {
		if err != nil {
			return err
		}
		if !t.reach(m.Number) {
			continue
		}
		text, err := p.encode(m)
		if err != nil {
			t.refuse(m.Number, err.Error())
			continue
		}
		if p.sendsSingly() || len(items) == p.Records || size+len(text) > requestBytes {
			if err := requests.send(items); err != nil {
				return err
			}
			t.passTo(m.Number)
			items, size = nil, 0
		}
		items = append(items, item{m.Number, m.ID, text})
		size += len(text) + 1
	}
	return requests.send(items)
}

// deliver sends one request, and returns the receiver's reason if that refuses it.
func (p *poster) deliver(ctx context.Context, t *try, items []item) (refusal string, err error) {
	if p.client == nil {
		if p.client, err = connect.WebClient(p.profile); err != nil {
			return "", err
		}
	}
	deadline := time.Now().Add(maxWait + connect.Timeout) // the first answer takes time too
	err = retry.Briefly(ctx, func() (err error) {
		if err = p.pause.await(ctx, deadline); err == nil {
			refusal, err = p.submit(ctx, t, items)
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("%s: %w", p.profile.Name, err)
	}
	return refusal, nil
}

func (p *poster) submit(ctx context.Context, t *try, items []item) (refusal string, _ error) {
	got, err := connect.Submit(ctx, p.client, p.profile, p.requestOf(items))
	status := got.Status
	if mayHaveArrived(status, err) {
		t.doubt(items)
	}
	answer := fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	if got.Said != "" {
		answer = fmt.Errorf("%w: %s", answer, got.Said)
	}
	switch {
	case err != nil, status < http.StatusMultipleChoices:
		return "", err
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		p.pause.extend(got.RetryAfter)
		return "", agent.Outage(answer)
	case status == http.StatusUnauthorized:
		return "", agent.Fatal(answer)
	case status < http.StatusBadRequest: // its text would show a URL
		return "", agent.Fatal(fmt.Errorf("the server answered %d %s, but weir follows no redirect; put the new URL in the connection", status, http.StatusText(status)))
	case p.isDuplicate(items, got):
		return "", nil
	case status == http.StatusConflict && p.IDHeader != "": // an earlier request with this key is still at work
		return "", agent.Outage(answer)
	}
	return answer.Error(), nil
}

// mayHaveArrived reports whether a request has neither been answered nor surely been turned away.
func mayHaveArrived(status int, err error) bool {
	if err == nil {
		return status >= http.StatusInternalServerError && status != http.StatusServiceUnavailable
	}
	failed, isKnown := errors.AsType[*net.OpError](err)
	return retry.IsTransient(err) && (!isKnown || failed.Op != "dial")
}

// isDuplicate reports whether a refusal says that the receiver has the request's record. Of several
// it might mean any. A record that holds the text itself may only be quoted.
func (p *poster) isDuplicate(items []item, got connect.Answer) bool {
	if p.Duplicate == "" || len(items) > 1 {
		return false
	}
	sent := string(items[0].text)
	if strings.Contains(sent, p.Duplicate) || strings.Contains(sent, url.QueryEscape(p.Duplicate)) {
		return false
	}
	return strings.Contains(got.Body, p.Duplicate)
}

// ChosenFields implements [plan.FieldChooser].
func (p *poster) ChosenFields() (names []string) {
	for _, field := range p.Fields {
		name, _, _ := strings.Cut(unixTime.ReplaceAllString(field.Value, "$1"), ".")
		names = append(names, name)
	}
	return names
}

func (p *poster) Close() error {
	if p.client != nil {
		p.client.CloseIdleConnections()
	}
	return nil
}

// Locate implements [agent.Locator].
func (p *poster) Locate(system agent.System) agent.Location {
	return agent.Location{Place: connect.PlaceOf(system, p.Connection)}
}

// maxWait is the most that one request waits for a receiver, since a stop waits as long.
const maxWait = time.Minute

// pause is the time that a receiver has asked for with Retry-After. All the batches of a run keep to it.
type pause struct {
	mu  sync.Mutex
	end time.Time
}

func (p *pause) extend(length time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if end := time.Now().Add(length); end.After(p.end) {
		p.end = end
	}
}

// await returns a transient error at once if the pause lasts beyond the deadline.
func (p *pause) await(ctx context.Context, deadline time.Time) error {
	for {
		p.mu.Lock()
		end := p.end
		p.mu.Unlock()
		if !end.After(time.Now()) {
			return nil
		}
		if end.After(deadline) {
			return agent.Outage(fmt.Errorf("the server has asked, with Retry-After, for no request before %s", end.UTC().Format(time.RFC3339)))
		}
		if err := retry.Sleep(ctx, time.Until(end)); err != nil {
			return err
		}
	}
}
