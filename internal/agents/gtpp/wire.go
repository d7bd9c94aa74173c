package gtpp

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

const (
	shortHeader = 6
	// longHeader is only of version 0.
	longHeader  = 20
	maxPacket   = longHeader + math.MaxUint16
	lastVersion = 2

	// These are in a header's first byte, after its version.
	flagNotPrime = 0x10
	spareFlags   = 0x0e
	flagShort    = 0x01
)

// The types of message. A response's is one more than its request's.
const (
	echoRequest         = 1
	versionNotSupported = 3
	nodeAliveRequest    = 4
	redirectionRequest  = 6
	transferRequest     = 240
)

// The types of information element. Those from firstSized on have their length after the type.
const (
	elementCause      = 1
	elementRecovery   = 14
	elementCommand    = 126
	elementChargingID = 127
	firstSized        = 128
	elementReleased   = 249
	elementCancelled  = 250
	elementRecords    = 252
	elementResponded  = 253
)

var fixedSizes = map[byte]int{elementCause: 1, elementRecovery: 1, elementCommand: 1, elementChargingID: 4}

// The commands of a transfer.
const (
	commandSend           = 1
	commandSendDuplicated = 2
	commandCancel         = 3
	commandRelease        = 4
)

// cause is the outcome of a request. Those below 192 accept it.
type cause byte

const (
	accepted             cause = 128
	decodingError        cause = 177
	invalidFormat        cause = 193
	elementIncorrect     cause = 201
	elementMissing       cause = 202
	duplicateFulfilled   cause = 252
	wrongSequenceNumbers cause = 254
	notFulfilled         cause = 255
)

var errNotPrime = errors.New("it is not GTP'")

// request is a packet whose header can be read.
type request struct {
	header, body []byte
	// isWhole means that the body has the length which the header gives.
	isWhole bool
}

func headerSize(flags byte) int {
	if flags>>5 == 0 && flags&flagShort == 0 {
		return longHeader
	}
	return shortHeader
}

// measure returns the size of the packet that a short header's bytes start.
func measure(header []byte) (int, error) {
	if header[0]&flagNotPrime != 0 {
		return 0, errNotPrime
	}
	return headerSize(header[0]) + int(binary.BigEndian.Uint16(header[2:])), nil
}

func parseRequest(packet []byte) (request, error) {
	if len(packet) < shortHeader || len(packet) < headerSize(packet[0]) {
		return request{}, errors.New("it is shorter than a header")
	}
	size, err := measure(packet)
	start := headerSize(packet[0])
	return request{packet[:start], packet[start:], size == len(packet)}, err
}

func (r request) version() byte    { return r.header[0] >> 5 }
func (r request) kind() byte       { return r.header[1] }
func (r request) sequence() uint16 { return binary.BigEndian.Uint16(r.header[4:]) }

// response returns the request's, in its version, with some elements.
func (r request) response(elements ...byte) []byte {
	response := slices.Concat(r.header, elements)
	response[1]++
	binary.BigEndian.PutUint16(response[2:], uint16(len(elements)))
	return response
}

func (r request) transferResponse(c cause) []byte {
	return r.response(elementCause, byte(c), elementResponded, 0, 2, r.header[4], r.header[5])
}

func (r request) versionResponse() []byte {
	return []byte{lastVersion<<5 | spareFlags, versionNotSupported, 0, 0, r.header[4], r.header[5]}
}

// elements returns their values by type, or false if they cannot be told apart. None that weir reads may come twice.
func (r request) elements() (_ map[byte][]byte, sound bool) {
	values := map[byte][]byte{}
	for rest := r.body; len(rest) > 0; {
		kind := rest[0]
		var value []byte
		if size, isFixed := fixedSizes[kind]; isFixed && len(rest) > size {
			value, rest = rest[1:1+size], rest[1+size:]
		} else if value, rest, sound = cutSized(rest[1:]); !sound || kind < firstSized {
			return nil, false
		}
		if _, repeats := values[kind]; repeats && slices.Contains([]byte{elementCommand, elementReleased, elementCancelled, elementRecords}, kind) {
			return nil, false
		}
		values[kind] = value
	}
	return values, r.isWhole
}

// cutSized returns a value that follows its length of two bytes.
func cutSized(data []byte) (value, rest []byte, sound bool) {
	if len(data) < 2 {
		return nil, nil, false
	}
	end := 2 + int(binary.BigEndian.Uint16(data))
	if len(data) < end {
		return nil, nil, false
	}
	return data[2:end], data[end:], true
}

// parseRecords returns the CDRs of a Data Record Packet, which starts with their count, their format and its version.
func parseRecords(value []byte) (records [][]byte, sound bool) {
	const header = 4
	if len(value) < header {
		return nil, len(value) == 0 || value[0] == 0
	}
	count := int(value[0])
	// From release 16 on, the release is 0, and has a byte of its own. Some senders write 0 and no such byte.
	if release := value[2] & 0x0f; release == 0 && len(value) > header {
		if records, sound = cutRecords(value[header+1:], count); sound {
			return records, true
		}
	}
	return cutRecords(value[header:], count)
}

func cutRecords(rest []byte, count int) (records [][]byte, sound bool) {
	records = make([][]byte, count)
	for i := range records {
		if records[i], rest, sound = cutSized(rest); !sound {
			return nil, false
		}
	}
	return records, len(rest) == 0
}
