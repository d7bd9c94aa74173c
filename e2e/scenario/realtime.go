package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// EventsWorkflow takes events at the address in the variable listen, and writes them to out.
const EventsWorkflow = `name: events
vars: { listen: "127.0.0.1:1", out: out }
types:
  Event: { id: string, units: int }
agents:
  - http: { listen: "${listen}" }
  - decode: { format: jsonl, type: Event }
  - dedupe: { key: [id], window: 1d }
  - encode: jsonl
  - write: "${out}"
`

// Receipt is the answer of the HTTP collector.
type Receipt struct {
	Status                             int
	Received, New, Duplicates, Pending int
	// Text is the whole body.
	Text   string
	Header http.Header
}

// Post sends a body with headers, each a name and then its value.
func Post(ctx context.Context, via *http.Client, url, body string, headers ...string) (r Receipt, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return r, err
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	answer, err := via.Do(request)
	if err != nil {
		return r, err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	r.Status = answer.StatusCode
	r.Text = string(text)
	r.Header = answer.Header
	if err == nil && r.Status == http.StatusOK {
		err = json.Unmarshal(text, &r)
	}
	return r, err
}

// Sender makes one try to send the request of a number. It returns the rows that this is to give, or nil unless it was acknowledged.
type Sender func(ctx context.Context, address string, number int64) (rows []string)

// Load is senders that send new requests without a pause. Half of them send a request again
// until it is acknowledged, and the others give it up.
type Load struct {
	stop    context.CancelFunc
	senders sync.WaitGroup
	sent    atomic.Int64

	mu           sync.Mutex
	acknowledged []string
}

// StartLoad has eight senders at each of the addresses.
func StartLoad(ctx context.Context, send Sender, addresses ...string) *Load {
	l := new(Load)
	ctx, l.stop = context.WithCancel(ctx)
	for _, address := range addresses {
		for sender := range 8 {
			l.senders.Go(func() {
				for ctx.Err() == nil {
					l.send(ctx, send, address, sender%2 == 0)
				}
			})
		}
	}
	return l
}

func (l *Load) send(ctx context.Context, send Sender, address string, insist bool) {
	number := l.sent.Add(1)
	for again := true; again && ctx.Err() == nil; again = insist {
		if rows := send(ctx, address, number); rows != nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.acknowledged = append(l.acknowledged, rows...)
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// PostEvents is the [Sender] for [EventsWorkflow].
func PostEvents(ctx context.Context, address string, number int64) []string {
	const each = 5
	lines := make([]string, each)
	for i := range lines {
		lines[i] = fmt.Sprintf("{\"id\":\"%d\",\"units\":1}\n", each*number+int64(i))
	}
	if r, err := Post(ctx, http.DefaultClient, "http://"+address, strings.Join(lines, "")); err != nil || r.Status != http.StatusOK {
		return nil
	}
	return lines
}

func (l *Load) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.acknowledged)
}

// AwaitMore returns once some more events have been acknowledged.
func (l *Load) AwaitMore(events int) error {
	for start, goal := time.Now(), l.count()+events; time.Since(start) < Timeout; time.Sleep(5 * time.Millisecond) {
		if l.count() >= goal {
			return nil
		}
	}
	return fmt.Errorf("no more than %d events were acknowledged", l.count())
}

// Stop ends the senders.
func (l *Load) Stop() {
	l.stop()
	l.senders.Wait()
}

// Check reports an event that is in a folder twice, or was acknowledged and is not there.
func (l *Load) Check(dir string) error {
	rows, err := ReadRows(dir)
	if distinct := slices.Compact(slices.Clone(rows)); len(distinct) != len(rows) {
		return fmt.Errorf("%d events came out more than once", len(rows)-len(distinct))
	}
	for _, line := range l.acknowledged {
		if _, found := slices.BinarySearch(rows, line); !found {
			return fmt.Errorf("of %d that were acknowledged, this is not among the %d that came out: %s", len(l.acknowledged), len(rows), line)
		}
	}
	return err
}
