package xmlpush

import (
	"encoding/json"
	"fmt"
)

// position is where a reader is in its document. It is stored.
type position struct {
	Offset int64 `json:"offset"`
	// Line is counted here, since in UTF-16 not every byte 0A is a line end.
	Line int64 `json:"line"`
	// Begun means that the first bytes have been seen, and Marked that they showed the encoding.
	Begun    bool   `json:"begun,omitempty"`
	Marked   bool   `json:"marked,omitempty"`
	Encoding string `json:"encoding,omitempty"`
	// Declared means that a document has started, and its root is still to come.
	Declared bool      `json:"declared,omitempty"`
	Open     []openTag `json:"open,omitempty"`
}

// openTag is the start tag of an element that is not wanted, and has not ended.
type openTag struct {
	Text   []byte `json:"text"`
	Offset int64  `json:"offset"`
	Line   int64  `json:"line"`
}

// State returns, as JSON, what [Reader.Restore] needs to go on from here.
func (r *Reader) State() []byte {
	r.at.Offset = r.source.Offset()
	state, _ := json.Marshal(r.at) // a plain struct cannot fail
	return state
}

// Restore makes a new reader go on from a state. Its source starts where the state was
// taken, or else is the [Reader.Raw] subtree that had just been read, at its own offset.
func (r *Reader) Restore(state []byte) error {
	var stored position
	err := json.Unmarshal(state, &stored)
	if err == nil {
		err = r.restore(stored)
	}
	if err != nil {
		return fmt.Errorf("the reader's stored state is damaged: %w", err)
	}
	return nil
}

func (r *Reader) restore(stored position) error {
	r.at, r.fragment = stored, r.source.Offset() < stored.Offset
	r.at.Open = nil
	if r.fragment {
		r.at.Line = r.source.Line()
	}
	for _, tag := range stored.Open {
		if err := r.open(tag); err != nil {
			return err
		}
	}
	text, err := decoded(r.source, stored.Encoding)
	if err == nil {
		r.text = text
	}
	return err
}
