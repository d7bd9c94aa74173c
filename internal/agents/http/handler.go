package http

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/weir/weir/pkg/agent"
)

type handler struct {
	intake agent.Intake
	allowance
	// open means that no token is needed. tokens holds digests, so that a lookup's time tells nothing.
	open   bool
	tokens map[[sha256.Size]byte]bool
}

// problem is a refusal, as RFC 9457 writes it.
type problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

func (p *problem) Error() string { return p.Detail }

func refuse(status int, format string, args ...any) error {
	return &problem{status, http.StatusText(status), fmt.Sprintf(format, args...)}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := h.take(w.Header(), r)
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body) // a sender who gets no answer sends again
		return
	}
	refusal, _ := errors.AsType[*problem](err)
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(refusal.Status)
	_ = json.NewEncoder(w).Encode(refusal)
}

// take returns a receipt, or a [*problem].
func (h *handler) take(answer http.Header, r *http.Request) (*receipt, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch {
	case !h.open && (!strings.EqualFold(scheme, "Bearer") || !h.tokens[sha256.Sum256([]byte(token))]):
		answer.Set("WWW-Authenticate", "Bearer")
		return nil, refuse(http.StatusUnauthorized, "send a token, as Authorization: Bearer TOKEN")
	case r.Method != http.MethodPost:
		answer.Set("Allow", http.MethodPost)
		return nil, refuse(http.StatusMethodNotAllowed, "events are sent with POST")
	}
	var sent events
	outcome, err := h.intake.Submit(func() (_ []byte, err error) {
		sent, err = h.readEvents(r)
		return sent.lines, err
	})
	if _, refused := errors.AsType[*problem](err); refused {
		return nil, err
	} else if err == nil {
		return newReceipt(sent, outcome), nil
	}
	answer.Set("Retry-After", "1")
	if errors.Is(err, agent.ErrQueueFull) {
		return nil, refuse(http.StatusTooManyRequests, "the queue is full; send the events again")
	}
	// The cause is for the operator, who finds it in the run's events.
	return nil, refuse(http.StatusServiceUnavailable, "the events may not have been stored; send them again")
}

// receipt says what became of each event. New, Duplicates, Pending and Rejected add up to Received.
type receipt struct {
	TxnID      int64 `json:"txn,omitempty"`
	Received   int   `json:"received"`
	New        int   `json:"new"`
	Duplicates int   `json:"duplicates"`
	// Pending events are stored, but another request with the same key is still at work.
	Pending  int         `json:"pending"`
	Rejected []rejection `json:"rejected"`
	Replies  []reply     `json:"replies,omitempty"`
}

type rejection struct {
	Index   int             `json:"index"`
	ID      json.RawMessage `json:"id,omitempty"`
	Code    string          `json:"code"`
	Message string          `json:"message"`
}

type reply struct {
	Index  int             `json:"index"`
	Record json.RawMessage `json:"record"`
}

func newReceipt(sent events, outcome agent.Answer) *receipt {
	r := &receipt{TxnID: outcome.TxnID, Received: len(sent.starts), Rejected: []rejection{}}
	// An event that has taken several routes counts once, by the gravest of its outcomes.
	gravity := []agent.RemarkKind{"", agent.Deferred, agent.Duplicated, agent.Rejected}
	gravest := map[int]agent.Remark{}
	for _, remark := range outcome.Remarks {
		i := sent.indexAt(remark.Offset)
		if remark.Kind == agent.Replied {
			r.Replies = append(r.Replies, reply{i, json.RawMessage(remark.Text)})
		} else if slices.Index(gravity, remark.Kind) > slices.Index(gravity, gravest[i].Kind) {
			gravest[i] = remark
		}
	}
	for i := range sent.starts {
		switch remark := gravest[i]; {
		case outcome.Cancelled != "":
			r.Rejected = append(r.Rejected, rejection{i, sent.id(i), "CANCELLED", "the event's batch is kept whole for correction"})
		case remark.Kind == agent.Rejected:
			r.Rejected = append(r.Rejected, rejection{i, sent.id(i), remark.Code, remark.Text})
		case remark.Kind == agent.Duplicated:
			r.Duplicates++
		case remark.Kind == agent.Deferred:
			r.Pending++
		default:
			r.New++
		}
	}
	return r
}
