package http

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
)

// The most bytes, after decompression, in a request and in all that are being read.
const (
	maxBody    = 4 << 20
	maxReading = 32 << 20
)

// events is those of one request, each on a line.
type events struct {
	lines    []byte
	starts   []int
	identify func(event []byte, cloud *cloudEvent, index int) resend.Identity
	// declared means that the request's type says that they are CloudEvents.
	declared bool
	arrival  time.Time
}

func (e *events) indexAt(offset int64) int {
	i, isStart := slices.BinarySearch(e.starts, int(offset))
	if isStart {
		return i
	}
	return i - 1
}

// id returns an event's member of that name, if it has one.
func (e *events) id(i int) json.RawMessage {
	var event struct{ ID json.RawMessage }
	line, _, _ := bytes.Cut(e.lines[e.starts[i]:], []byte("\n"))
	_ = json.Unmarshal(line, &event) // one that is not JSON has none
	return event.ID
}

// add puts an event on one line. Many senders share a batch, so nothing gets in that could
// make a decoder give up on all of it.
func (e *events) add(event []byte) error {
	start := len(e.lines)
	if event[0] != '{' {
		return refuse(http.StatusBadRequest, "the event at index %d is not a JSON object; none was taken", len(e.starts))
	}
	cloud := readCloudEvent(event, e.declared)
	if cloud != nil && cloud.isGarbled() {
		return refuse(http.StatusBadRequest, "the source or the id of the event at index %d is not sound UTF-8; none was taken", len(e.starts))
	}
	id := e.identify(event, cloud, len(e.starts)) // before it gets a time, which its repeat will not share
	if cloud != nil {
		event = cloud.withTime(event, e.arrival)
	}
	e.lines = id.Append(e.lines, event)
	for i, c := range e.lines[start:] {
		if c == '\n' || c == '\r' {
			e.lines[start+i] = ' '
		} else if c < ' ' && c != '\t' {
			return refuse(http.StatusBadRequest, "the event at index %d holds a control character; none was taken", len(e.starts))
		}
	}
	e.lines, e.starts = append(e.lines, '\n'), append(e.starts, start)
	return nil
}

// identifier returns what gives the events of a request their identities, where they have any.
// cloud is nil for plain JSON.
func identifier(header http.Header) func(event []byte, cloud *cloudEvent, index int) resend.Identity {
	key := strings.Trim(header.Get("Idempotency-Key"), `"`)
	alike := map[resend.Key]int{}
	return func(event []byte, cloud *cloudEvent, index int) (id resend.Identity) {
		if cloud != nil && cloud.Source != "" && cloud.ID != "" {
			id.Key = resend.KeyOf("CloudEvent", cloud.Source, cloud.ID)
		} else if key != "" {
			id.Key = resend.KeyOf("Idempotency-Key", key, strconv.Itoa(index))
			// It is the same at another place, as when the sender has left out an event that was rejected.
			content := resend.KeyOf(string(event))
			id.Content = resend.KeyOf("Idempotency-Key", key, strconv.Itoa(alike[content]), string(content[:]))
			alike[content]++
		}
		return id
	}
}

// allowance is the bytes of all the bodies that are being read, which no queue counts yet.
type allowance struct{ used atomic.Int64 }

// metered draws on an allowance as it is read.
type metered struct {
	io.Reader
	*allowance
	drawn int64
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.drawn += int64(n)
	if m.used.Add(int64(n)) > maxReading {
		return n, agent.ErrQueueFull
	}
	return n, err
}

func (a *allowance) readEvents(r *http.Request) (events, error) {
	body, err := a.readBody(r)
	if err != nil {
		return events{}, err
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	e := events{
		lines:    make([]byte, 0, len(body)+1),
		identify: identifier(r.Header),
		declared: strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "application/cloudevents"),
		arrival:  time.Now(),
	}
	switch kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case r.Header.Get("Ce-Specversion") != "" && !strings.HasPrefix(kind, "application/cloudevents"):
		err = e.addBinaryCloudEvent(r.Header, body)
	case strings.HasSuffix(kind, "ndjson") || strings.HasSuffix(kind, "jsonl") || strings.HasSuffix(kind, "jsonlines"):
		err = e.addLines(body)
	default:
		err = e.addValues(body)
	}
	return e, err
}

func (a *allowance) readBody(r *http.Request) (_ []byte, err error) {
	content := r.Body
	switch encoding := r.Header.Get("Content-Encoding"); encoding {
	case "", "identity":
	case "gzip":
		content, err = gzip.NewReader(http.MaxBytesReader(nil, content, maxBody))
	default:
		return nil, refuse(http.StatusUnsupportedMediaType, "the encoding of a body may be gzip, not %q", encoding)
	}
	// A length that a sender only claims gets little memory.
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 16<<10)+bytes.MinRead))
	if err == nil {
		from := &metered{Reader: http.MaxBytesReader(nil, content, maxBody), allowance: a}
		_, err = body.ReadFrom(from)
		a.used.Add(-from.drawn)
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, refuse(http.StatusRequestEntityTooLarge, "a request may hold %d MiB; send the events in several", maxBody>>20)
	} else if err != nil && !errors.Is(err, agent.ErrQueueFull) {
		return nil, refuse(http.StatusBadRequest, "cannot read the body: %v", err)
	}
	return body.Bytes(), err
}

// addLines leaves a line that is not sound JSON to the decoder, which rejects it alone.
func (e *events) addLines(body []byte) error {
	for line := range bytes.Lines(body) {
		line = bytes.TrimSpace(line)
		if len(line) == 0 {
			continue
		}
		if err := e.add(line); err != nil {
			return err
		}
	}
	return nil
}

// addValues takes objects, and arrays of them, one after another.
func (e *events) addValues(body []byte) (err error) {
	in := json.NewDecoder(bytes.NewReader(body))
	for rest := body; err == nil && len(rest) > 0; rest = bytes.TrimSpace(body[in.InputOffset():]) {
		values := make([]json.RawMessage, 1)
		if rest[0] == '[' {
			err = in.Decode(&values)
		} else {
			err = in.Decode(&values[0])
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return refuse(http.StatusBadRequest, "the JSON is cut short; no event was taken")
		} else if err != nil {
			return refuse(http.StatusBadRequest, "the JSON after byte %d is not sound: %v; no event was taken", in.InputOffset(), err)
		}
		for i := 0; err == nil && i < len(values); i++ {
			err = e.add(values[i])
		}
	}
	return err
}
