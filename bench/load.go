package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const eventsPerRequest = 100

// load is senders who post events, each on a connection of its own.
type load struct {
	// perSecond counts requests. If it is 0, each sender waits only for its last answer.
	perSecond, senders int
	lasts              time.Duration
}

// answers is what came of a load.
type answers struct {
	mu sync.Mutex
	// taken holds the numbers of the requests that were acknowledged, and waits how long
	// each took from when it was due, so that a sender who falls behind hides nothing.
	taken   []int
	waits   []time.Duration
	refused int
	lasted  time.Duration
}

type request struct {
	number int
	due    time.Time
}

func (l load) send(address string) (*answers, error) {
	got, requests := new(answers), make(chan request)
	var senders errgroup.Group
	for range l.senders {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return nil, err
		}
		defer connection.Close()
		senders.Go(func() (err error) {
			in := bufio.NewReader(connection)
			for r := range requests {
				if err == nil {
					err = got.post(connection, in, r)
				}
			}
			return err
		})
	}
	start := time.Now()
	for number := 0; time.Since(start) < l.lasts; number++ {
		due := time.Now()
		if l.perSecond > 0 {
			due = start.Add(time.Duration(number) * time.Second / time.Duration(l.perSecond))
			time.Sleep(time.Until(due))
		}
		requests <- request{number, due}
	}
	close(requests)
	err := senders.Wait()
	got.lasted = time.Since(start)
	return got, err
}

var bodies = sync.Pool{New: func() any { return new([]byte) }}

// post writes HTTP by hand, since the senders share their cores with weir.
func (a *answers) post(out io.Writer, in *bufio.Reader, r request) error {
	body := bodies.Get().(*[]byte)
	*body = (*body)[:0]
	for id := int64(r.number * eventsPerRequest); id < int64((r.number+1)*eventsPerRequest); id++ {
		*body = strconv.AppendInt(append(*body, `{"id":`...), id, 10)
		*body = strconv.AppendInt(append(*body, `,"account":"account-`...), id%10_000, 10)
		*body = append(*body, `","meter":"api-calls","time":"2026-03-27T09:12:04Z","units":3}`+"\n"...)
	}
	head := fmt.Appendf(nil, "POST / HTTP/1.1\r\nHost: weir\r\nContent-Type: application/x-ndjson\r\nContent-Length: %d\r\n\r\n", len(*body))
	_, err := (&net.Buffers{head, *body}).WriteTo(out)
	bodies.Put(body)
	if err != nil {
		return err
	}
	answer, err := http.ReadResponse(in, nil)
	if err != nil {
		return err
	}
	said, err := io.ReadAll(answer.Body)
	a.mu.Lock()
	defer a.mu.Unlock()
	switch answer.StatusCode {
	case http.StatusOK:
		a.taken = append(a.taken, r.number)
		a.waits = append(a.waits, time.Since(r.due))
	case http.StatusTooManyRequests:
		a.refused++
	default:
		return fmt.Errorf("weir answered %s", said)
	}
	return err
}
