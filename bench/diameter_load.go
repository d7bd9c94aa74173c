package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	diameterPeers = 4
	// unansweredEach keeps all the peers within a workflow's default queue_limit.
	unansweredEach = 480
	// burst is how many requests are sent in one write.
	burst     = 16
	octetsOut = 90_000
)

// accountingLoad is peers that send Diameter. It writes that by hand, since they share their cores with the server.
type accountingLoad struct {
	// perSecond is 0 if each peer waits whenever it has unansweredEach.
	perSecond int
	lasts     time.Duration
}

// accounted is what came of such a load.
type accounted struct {
	// taken holds the record numbers that were acknowledged.
	taken     []uint32
	sent      int
	lasted    time.Duration
	megabytes [3]int
}

func (a accounted) rate() int { return int(float64(len(a.taken)) / a.lasted.Seconds()) }

func (a accounted) String() string {
	return fmt.Sprintf("%d requests a second taken of %.0f sent; memory %d, %d and %d MB in each third",
		a.rate(), float64(a.sent)/a.lasted.Seconds(), a.megabytes[0], a.megabytes[1], a.megabytes[2])
}

// against starts a server, loads it, and interrupts it.
func (l accountingLoad) against(server *exec.Cmd, address string) (result accounted, _ error) {
	if err := server.Start(); err != nil {
		return result, err
	}
	awaitListener(address)
	sampled := make(chan [3]int)
	go func() { sampled <- sampleMemory(server.Process.Pid, l.lasts) }()
	taken := make([][]uint32, diameterPeers)
	var sent atomic.Uint32
	var peers errgroup.Group
	start := time.Now()
	for i := range taken {
		peers.Go(func() (err error) {
			taken[i], err = l.play(address, &sent)
			return err
		})
	}
	err := peers.Wait()
	result = accounted{slices.Concat(taken...), int(sent.Load()), time.Since(start), <-sampled}
	err = errors.Join(err, server.Process.Signal(os.Interrupt))
	if end := server.Wait(); server.ProcessState.Exited() {
		err = errors.Join(err, end)
	}
	return result, err
}

// play is one peer. It returns once all its requests have been answered.
func (l accountingLoad) play(address string, sent *atomic.Uint32) (taken []uint32, _ error) {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	in := bufio.NewReaderSize(connection, 64<<10)
	if _, err := connection.Write(capabilitiesRequest()); err != nil {
		return nil, err
	}
	if _, isSuccess, err := readAnswer(in); !isSuccess {
		return nil, errors.Join(errors.New("the capabilities were refused"), err)
	}
	room := unansweredEach / burst
	if l.perSecond > 0 {
		room = 1 << 20
	}
	bursts := make(chan struct{}, room-1)
	go l.send(connection, bursts, sent)
	for range bursts {
		for range burst {
			number, isSuccess, err := readAnswer(in)
			if err != nil {
				return nil, err
			}
			if isSuccess {
				taken = append(taken, number)
			}
		}
	}
	return taken, nil
}

func (l accountingLoad) send(to io.Writer, bursts chan<- struct{}, sent *atomic.Uint32) {
	defer close(bursts)
	one := accountingRequest()
	requests := bytes.Repeat(one, burst)
	for start, count := time.Now(), 0; time.Since(start) < l.lasts; count += burst {
		if l.perSecond > 0 {
			time.Sleep(time.Until(start.Add(time.Duration(count*diameterPeers) * time.Second / time.Duration(l.perSecond))))
		}
		for request := range slices.Chunk(requests, len(one)) {
			number := sent.Add(1)
			binary.BigEndian.PutUint32(request[12:], number) // the Hop-by-Hop Identifier
			binary.BigEndian.PutUint32(request[len(one)-4:], number)
		}
		bursts <- struct{}{}
		if _, err := to.Write(requests); err != nil { // the reader meets it too
			return
		}
	}
}

var successAVP = avp(268, number32(2001))

func readAnswer(in *bufio.Reader) (hopByHop uint32, isSuccess bool, _ error) {
	header, err := in.Peek(4)
	if err != nil {
		return 0, false, err
	}
	answer, err := in.Peek(int(binary.BigEndian.Uint32(header) & 0xffffff))
	if err != nil {
		return 0, false, err
	}
	_, err = in.Discard(len(answer))
	return binary.BigEndian.Uint32(answer[12:]), bytes.Contains(answer, successAVP), err
}

func number32(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }
func number64(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func avp(code uint32, parts ...[]byte) []byte {
	data := slices.Concat(parts...)
	return slices.Concat(number32(code), number32(0x40<<24|uint32(8+len(data))), data, make([]byte, -len(data)&3))
}

func avpOf3GPP(code uint32, parts ...[]byte) []byte {
	a := avp(code, number32(10415), slices.Concat(parts...))
	a[4] |= 0x80
	return a
}

func diameterRequest(command, application uint32, avps ...[]byte) []byte {
	body := slices.Concat(avps...)
	return slices.Concat(number32(1<<24|uint32(20+len(body))), number32(0x80<<24|command), number32(application), number64(1), body)
}

var originAVPs = slices.Concat(avp(264, []byte("pgw1.example.org")), avp(296, []byte("example.org")))

func capabilitiesRequest() []byte {
	return diameterRequest(257, 0, originAVPs, avp(257, []byte{0, 1, 127, 0, 0, 1}), avp(266, number32(0)), avp(269, []byte("bench")), avp(259, number32(3)))
}

// accountingRequest returns a PGW's interim record, which ends with its number. It has the base protocol's application in its
// header, as the standard says, so go-diameter leaves Service-Information unread and weir does not.
func accountingRequest() []byte {
	volume := avpOf3GPP(2040, avp(432, number32(10)), avp(363, number64(1000)), avp(364, number64(octetsOut)))
	service := avpOf3GPP(873,
		avp(443, avp(450, number32(0)), avp(444, []byte("447700900123"))),
		avp(443, avp(450, number32(1)), avp(444, []byte("001010123456789"))),
		avpOf3GPP(874, avp(30, []byte("internet")), volume, volume))
	return diameterRequest(271, 3, avp(263, []byte("pgw1.example.org;1774602000;1")), originAVPs, avp(283, []byte("localdomain")),
		avp(259, number32(3)), avp(55, number32(3_983_590_800)), service, avp(480, number32(3)), avp(485, number32(0)))
}
