// Package envelope is the form of every message on Kafka. docs/internals/messages.md describes it.
package envelope

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/weir/weir/internal/bus"
)

// Version is that of what lies between the first five bytes and the last four. Those
// nine never change their meaning, so any reader can tell damage from a newer version.
const Version = 2

const (
	magic   = "WEIR"
	crcSize = 4
)

// ErrNewer means that a message is sound, but needs a newer reader.
var ErrNewer = errors.New("the message is from a newer weir")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Envelope holds exactly one of a chunk, a manifest, and a message for ECS or for events.
type Envelope struct {
	// Trace is the sender's W3C traceparent.
	Trace    string            `json:"trace,omitempty"`
	Chunk    *Chunk            `json:"chunk,omitempty"`
	Manifest *Manifest         `json:"manifest,omitempty"`
	ECS      *bus.ECSMessage   `json:"ecs,omitempty"`
	Events   *bus.EventMessage `json:"events,omitempty"`
}

// Chunk is a part of a shipment's bytes.
type Chunk struct {
	TxnID int64 `json:"txn"`
	// Shipment tells one shipment of a batch from another.
	Shipment string `json:"shipment"`
	// Number counts the shipment's chunks from 0.
	Number int `json:"number"`
	// Data is one stream in the framing format of Snappy.
	Data []byte `json:"-"`
}

// Manifest ends a shipment.
type Manifest struct {
	bus.Shipment
	// ID is the Shipment of the chunks. It is empty if no bytes belong to the shipment.
	ID     string `json:"shipment,omitempty"`
	Chunks int    `json:"chunks,omitempty"`
	// Checksum is the XXH64 of the Data of all chunks.
	Checksum uint64 `json:"checksum,omitempty,string"`
}

// blobs returns the places of the bytes that follow the header, in order.
func (e *Envelope) blobs() (all []*[]byte) {
	if e.Chunk != nil {
		all = append(all, &e.Chunk.Data)
	}
	if e.ECS != nil {
		for i := range e.ECS.Pieces {
			all = append(all, &e.ECS.Pieces[i].Data)
		}
	}
	if e.Events != nil && e.Events.Trail != nil {
		all = append(all, (*[]byte)(&e.Events.Trail.Filter), &e.Events.Trail.Notes)
	}
	if e.Events != nil && e.Events.Usage != nil {
		all = append(all, &e.Events.Usage.Data)
	}
	return all
}

// Seal returns the bytes of e.
func Seal(e Envelope) ([]byte, error) {
	header, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	message := appendBlob(append([]byte(magic), Version), header)
	for _, blob := range e.blobs() {
		message = appendBlob(message, *blob)
	}
	return binary.BigEndian.AppendUint32(message, crc32.Checksum(message, castagnoli)), nil
}

func appendBlob(message, blob []byte) []byte {
	return append(binary.BigEndian.AppendUint32(message, uint32(len(blob))), blob...)
}

// Open reads a message, and keeps pointers into it. Any error but [ErrNewer] is damage.
func Open(message []byte) (e Envelope, err error) {
	end := len(message) - crcSize
	switch {
	case end <= len(magic) || !bytes.HasPrefix(message, []byte(magic)):
		return e, errors.New("it is not a message of weir")
	case crc32.Checksum(message[:end], castagnoli) != binary.BigEndian.Uint32(message[end:]):
		return e, errors.New("its checksum is wrong")
	case message[len(magic)] > Version:
		return e, fmt.Errorf("%w: it has version %d, and this one knows %d", ErrNewer, message[len(magic)], Version)
	}
	header, rest, whole := cutBlob(message[len(magic)+1 : end])
	if err := json.Unmarshal(header, &e); err != nil {
		return e, fmt.Errorf("its header cannot be read: %w", err)
	}
	for _, blob := range e.blobs() {
		if whole {
			*blob, rest, whole = cutBlob(rest)
		}
	}
	if !whole || len(rest) > 0 {
		return e, errors.New("its bytes are not those that its header lists")
	}
	return e, nil
}

func cutBlob(data []byte) (blob, rest []byte, whole bool) {
	if len(data) < 4 || uint64(binary.BigEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, nil, false
	}
	end := 4 + int(binary.BigEndian.Uint32(data))
	return data[4:end:end], data[end:], true
}

// TxnID returns the batch that e belongs to, or 0.
func (e *Envelope) TxnID() int64 {
	switch {
	case e.Chunk != nil:
		return e.Chunk.TxnID
	case e.Manifest != nil:
		return e.Manifest.TxnID
	case e.ECS != nil:
		return e.ECS.TxnID
	case e.Events != nil:
		return e.Events.TxnID
	}
	return 0
}
