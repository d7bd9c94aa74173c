package post

import (
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// outbox holds records whose IDs are their numbers.
type outbox struct {
	agent.Outbox
	size    int
	refused map[int]string
}

func newOutbox(size int) *outbox { return &outbox{size: size, refused: map[int]string{}} }

func (*outbox) TxnID() int64                         { return 1 }
func (o *outbox) Refuse(number int64, reason string) { o.refused[int(number)] = reason }

func (o *outbox) Messages() iter.Seq2[agent.Message, error] {
	empty, _ := udr.RecordType("Row", udr.Field{Name: "n", Type: udr.IntType, Optional: true})
	return func(yield func(agent.Message, error) bool) {
		for i := range o.size {
			if !yield(agent.Message{Number: int64(i), ID: strconv.Itoa(i), Record: udr.New(empty)}, nil) {
				return
			}
		}
	}
}

// receiver answers in the place of a network, so that a test's clock can be a bubble's.
type receiver struct {
	answer   func(w http.ResponseWriter, ids []int)
	requests []time.Time
	taken    map[int]int
}

func (r *receiver) RoundTrip(request *http.Request) (*http.Response, error) {
	var items []struct {
		ID int `json:"id,string"`
	}
	if err := json.NewDecoder(request.Body).Decode(&items); err != nil {
		return nil, err
	}
	var ids []int
	for _, item := range items {
		ids = append(ids, item.ID)
	}
	w := httptest.NewRecorder()
	r.answer(w, ids)
	r.requests = append(r.requests, time.Now())
	for i := 0; w.Code == http.StatusOK && i < len(ids); i++ {
		r.taken[ids[i]]++
	}
	return w.Result(), nil
}

func newPoster(answer func(w http.ResponseWriter, ids []int)) (*poster, *receiver) {
	r := &receiver{answer: answer, taken: map[int]int{}}
	profile := agent.Connection{Name: "billing", URL: "http://billing.invalid/", Secret: func() (string, error) { return "", nil }}
	return &poster{Settings: Settings{Records: 500}, profile: profile, client: &http.Client{Transport: r}, pause: new(pause)}, r
}

func TestOnlyTheRecordsThatAreRefusedAreHeldBack(t *testing.T) {
	for name, c := range map[string]struct {
		isBad        func(id int) bool
		mostRequests int
	}{
		"the first":         {func(id int) bool { return id == 0 }, 7},
		"one in the middle": {func(id int) bool { return id == 333 }, 22},
		"the last":          {func(id int) bool { return id == 1000 }, 3},
		"a long run":        {func(id int) bool { return id < 400 }, 1000},
		"every other":       {func(id int) bool { return id%2 == 0 }, 2002},
		"a whole request":   {func(id int) bool { return id <= 500 }, 25},
	} {
		t.Run(name, func(t *testing.T) {
			p, r := newPoster(func(w http.ResponseWriter, ids []int) {
				for _, id := range ids {
					if c.isBad(id) {
						http.Error(w, "unknown customer", http.StatusUnprocessableEntity)
						return
					}
				}
			})
			out := newOutbox(1001)
			if _, err := p.Send(t.Context(), out); err != nil {
				t.Fatal(err)
			}
			for id := range out.size {
				if bad := c.isBad(id); strings.HasSuffix(out.refused[id], "unknown customer") != bad || (r.taken[id] == 1) == bad || r.taken[id] > 1 {
					t.Fatalf("record %d was taken %d times, and refused with %q", id, r.taken[id], out.refused[id])
				}
			}
			if len(r.requests) > c.mostRequests {
				t.Errorf("it took %d requests", len(r.requests))
			}
		})
	}
}

func TestARequestThatIsTooLargeIsSplit(t *testing.T) {
	p, r := newPoster(func(w http.ResponseWriter, ids []int) {
		if len(ids) > 100 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
	})
	out := newOutbox(500)
	if _, err := p.Send(t.Context(), out); err != nil || len(r.taken) != 500 || len(out.refused) != 0 {
		t.Errorf("%d taken and %d refused: %v", len(r.taken), len(out.refused), err)
	}
}

func TestAReceiverThatRefusesAllIsNotFlooded(t *testing.T) {
	p, r := newPoster(func(w http.ResponseWriter, _ []int) { w.WriteHeader(http.StatusNotFound) })
	out := newOutbox(20 * 500)
	if _, err := p.Send(t.Context(), out); err != nil || len(out.refused) != out.size || len(r.requests) != 20+16+8+4+17*2 {
		t.Errorf("%d were refused in %d requests: %v", len(out.refused), len(r.requests), err)
	}
}

func TestATransientErrorWhileSplittingFailsTheSending(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, size := range []int{1, 2} { // that of a probe, and that of a half
			p, _ := newPoster(func(w http.ResponseWriter, ids []int) {
				w.WriteHeader(map[int]int{5: http.StatusBadRequest, 1: http.StatusOK, size: http.StatusBadGateway}[len(ids)])
			})
			if _, err := p.Send(t.Context(), newOutbox(5)); !errors.Is(err, agent.ErrOutage) {
				t.Errorf("at a request of %d: %v", size, err)
			}
		}
	})
}

// busyOnce is a receiver whose first answer asks for a pause.
func busyOnce(header http.Header) (*poster, *receiver) {
	busy := true
	return newPoster(func(w http.ResponseWriter, _ []int) {
		if busy {
			maps.Copy(w.Header(), header)
			w.WriteHeader(http.StatusTooManyRequests)
		}
		busy = false
	})
}

func TestRetryAfterIsWaitedFor(t *testing.T) {
	for want, header := range map[time.Duration]http.Header{
		time.Minute:            {"Retry-After": {"60"}},
		20 * time.Second:       {"Retry-After": {"Sat, 01 Jan 2000 00:00:20 GMT"}},
		30 * time.Second:       {"Retry-After": {"Fri, 27 Mar 2026 09:00:30 GMT"}, "Date": {"Fri, 27 Mar 2026 09:00:00 GMT"}},
		250 * time.Millisecond: {"Retry-After": {"soon"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			p, r := busyOnce(header)
			if _, err := p.Send(t.Context(), newOutbox(1)); err != nil || len(r.requests) != 2 || r.requests[1].Sub(r.requests[0]) != want {
				t.Errorf("%v: requests at %v: %v", header, r.requests, err)
			}
		})
	}
}

func TestALongPauseOutlastsTheSending(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, r := busyOnce(http.Header{"Retry-After": {"600"}})
		for range 2 {
			if _, err := p.Send(t.Context(), newOutbox(1)); !errors.Is(err, agent.ErrOutage) || !strings.Contains(err.Error(), "before 2000-01-01T00:10:00Z") {
				t.Fatal(err)
			}
		}
		time.Sleep(9 * time.Minute)
		if _, err := p.Send(t.Context(), newOutbox(1)); err != nil || len(r.requests) != 2 || r.requests[1].Sub(r.requests[0]) != 10*time.Minute {
			t.Errorf("requests at %v: %v", r.requests, err)
		}
	})
}
