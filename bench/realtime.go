package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/bench/workload"
	"github.com/weir/weir/deploy/local"
)

const eventsWorkflow = `name: events
vars: { listen: "", window: "" }
types:
  Event: { id: int, account: string, meter: string, time: time, units: int }
agents:
  - http: "${listen}"
  - decode: { format: jsonl, type: Event }
  - dedupe: { key: [id], window: "${window}" }
  - encode: csv
  - write: out
`

// measureRealtime sends events at the goal's rate, then as fast as they are taken, and then
// twice as fast. The last two keep keys only for seconds, so that those do not hide the queue.
func measureRealtime(ctx context.Context, o options, scratch string) error {
	steady, err := underLoad(ctx, o, filepath.Join(scratch, "steady"), "1d", load{perSecond: 1000, senders: 256, lasts: 20 * time.Second})
	if err != nil {
		return err
	}
	fmt.Println("at 100,000 a second:", steady)
	most, err := underLoad(ctx, o, filepath.Join(scratch, "most"), "3s", load{senders: 256, lasts: 10 * time.Second})
	if err != nil {
		return err
	}
	fmt.Println("as fast as it takes:", most)
	twice, err := underLoad(ctx, o, filepath.Join(scratch, "twice"), "3s", load{perSecond: 2 * most.rate() / eventsPerRequest, senders: 4000, lasts: 30 * time.Second})
	if err == nil {
		fmt.Println("at twice that:      ", twice)
	}
	return err
}

// loaded is how weir took a load.
type loaded struct {
	*answers
	// megabytes is the highest resident memory in each third of the time.
	megabytes [3]int
}

func (l loaded) rate() int { return int(float64(len(l.taken)*eventsPerRequest) / l.lasted.Seconds()) }

func (l loaded) String() string {
	slices.Sort(l.waits)
	percentile := func(p int) float64 { return l.waits[len(l.waits)*p/100].Seconds() * 1000 }
	return fmt.Sprintf("%d events a second taken of %.0f sent, p50 %.0f ms, p99 %.0f ms; memory %d, %d and %d MB in each third",
		l.rate(), float64((len(l.taken)+l.refused)*eventsPerRequest)/l.lasted.Seconds(), percentile(50), percentile(99), l.megabytes[0], l.megabytes[1], l.megabytes[2])
}

func underLoad(ctx context.Context, o options, dir, window string, l load) (result loaded, err error) {
	address, err := local.FreeAddress()
	if err := errors.Join(err, os.Mkdir(dir, 0o777), os.WriteFile(filepath.Join(dir, "workflow.yaml"), []byte(eventsWorkflow), 0o666)); err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	weir := exec.CommandContext(ctx, o.weir, "run", ".", "--var", "listen="+address, "--var", "window="+window)
	weir.Dir, weir.Stderr = dir, os.Stderr
	if err := weir.Start(); err != nil {
		return result, err
	}
	awaitListener(address)
	sampled := make(chan [3]int)
	go func() { sampled <- sampleMemory(weir.Process.Pid, l.lasts) }()
	result.answers, err = l.send(address)
	result.megabytes = <-sampled
	if err := errors.Join(err, weir.Process.Signal(os.Interrupt), weir.Wait()); err != nil {
		return result, err
	}
	return result, checkEvents(filepath.Join(dir, "out"), result.taken)
}

// awaitListener gives up in silence, since the senders then fail.
func awaitListener(address string) {
	for range 500 {
		if connection, err := net.Dial("tcp", address); err == nil && connection.Close() == nil {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func sampleMemory(pid int, lasts time.Duration) (megabytes [3]int) {
	for start := time.Now(); time.Since(start) < lasts; time.Sleep(time.Second) {
		third := min(3*time.Since(start)/lasts, 2)
		said, _ := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output() // a sample that fails counts as 0
		kibibytes, _ := strconv.Atoi(string(bytes.TrimSpace(said)))
		megabytes[third] = max(megabytes[third], kibibytes*1024/1e6)
	}
	return megabytes
}

// checkEvents checks that the output holds each event of the requests that were taken, once, and no other.
func checkEvents(dir string, taken []int) error {
	seen := make([]int8, (slices.Max(taken)+1)*eventsPerRequest)
	for _, request := range taken {
		for i := range eventsPerRequest {
			seen[request*eventsPerRequest+i] = -1
		}
	}
	err := workload.EachOutput(dir, func(cells []string) error {
		id, err := strconv.Atoi(cells[0])
		if err != nil || id >= len(seen) {
			return fmt.Errorf("the event %s was not acknowledged", cells[0])
		}
		seen[id]++
		return nil
	})
	if id := slices.IndexFunc(seen, func(n int8) bool { return n != 0 }); id >= 0 && err == nil {
		return fmt.Errorf("the event %d came out %+d times too often", id, seen[id])
	}
	return err
}
