// Package message frames binary records that came one by one, such as those of a datagram. A
// batch keeps their bounds, so that a broken one cannot take its neighbours with it.
package message

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/weir/weir/pkg/agent"
)

// A frame is four bytes, which hold the length and the mark of doubt, and then the payload. ECS stores frames.
const (
	headerSize  = 4
	doubtfulBit = 1 << 31
	// MaxSize is that of a payload.
	MaxSize = 16 << 20
)

// Sender is a collector whose bytes may be frames.
type Sender interface {
	SendsMessages() bool
}

// Framer is a [Sender] that sends frames only if it is told to, which is before it is asked or configured.
type Framer interface {
	FrameMessages()
}

// Demander is a [Receiver] whose format may be unable to find the bounds of its records.
type Demander interface {
	NeedsMessages() bool
}

// Receiver is a decoding agent that can read frames. It is told so before it is configured.
type Receiver interface {
	ReadMessages()
}

// Message is one frame.
type Message struct {
	Frame, Payload string
	// Doubtful means that its sender may have delivered it elsewhere too.
	Doubtful bool
}

// Append adds the frame of a payload to dst.
func Append(dst, payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(payload))), payload...)
}

// AppendDoubtful is [Append] for a message that may have been delivered elsewhere too.
func AppendDoubtful(dst, payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(payload))|doubtfulBit), payload...)
}

// Cut returns the first payload of some frames that [Append] has made, and the rest.
func Cut(frames []byte) (payload, rest []byte) {
	end := headerSize + binary.BigEndian.Uint32(frames)
	return frames[headerSize:end], frames[end:]
}

// Peek returns the next message without consuming it, or [io.EOF] if no whole one is left.
func Peek(in agent.Stream) (Message, error) {
	if err := need(in, headerSize); err != nil {
		return Message{}, err
	}
	header := binary.BigEndian.Uint32([]byte(in.Window()[:headerSize]))
	size := int(header &^ doubtfulBit)
	if size > MaxSize {
		return Message{}, fmt.Errorf("offset %d: expected a message's length in four bytes, of at most %d MiB, but found %d", in.Offset(), MaxSize>>20, size)
	}
	if err := need(in, headerSize+size); err != nil {
		return Message{}, err
	}
	frame := in.Window()[:headerSize+size]
	return Message{frame, frame[headerSize:], header&doubtfulBit != 0}, nil
}

func need(in agent.Stream, size int) error {
	for len(in.Window()) < size {
		switch err := in.Fill(); {
		case errors.Is(err, agent.ErrUnfinished):
			return io.EOF
		case errors.Is(err, io.EOF) && in.Window() != "":
			return fmt.Errorf("offset %d: the message is shorter than its first four bytes say", in.Offset())
		case err != nil:
			return err
		}
	}
	return nil
}
