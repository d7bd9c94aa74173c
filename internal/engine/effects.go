package engine

import (
	"bytes"
	"io"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
)

// maxEffectBytes is how much content a block's effects may hold before they are applied early.
const maxEffectBytes = 1 << 20

// effect is something that an agent has done to what all blocks have in common: the host, or
// the batch's result. It waits in its lane until the block ends.
type effect func(Host) error

// later adds an effect that holds little memory.
func (l *lane) later(e effect) { l.effects = append(l.effects, e) }

// laterSized adds an effect that holds so many bytes.
func (s *step) laterSized(size int, e effect) error {
	s.lane.later(e)
	s.lane.effectBytes += size
	if s.lane.effectBytes < maxEffectBytes {
		return nil
	}
	return s.pipeline.apply(s.lane)
}

// apply gives effect to what a lane's block has done so far, once all earlier blocks have ended.
// If one of those has failed, so has the batch, and nothing of this block counts.
func (p *Pipeline) apply(l *lane) error {
	defer l.dropEffects()
	if l.relay != nil && !l.relay.awaitLead(l.number) {
		return errOvertaken
	}
	for _, e := range l.effects {
		if err := e(p.job.Host); err != nil {
			return err
		}
	}
	p.sendPages(l)
	return nil
}

func (l *lane) dropEffects() {
	clear(l.effects)
	l.effects, l.effectBytes = l.effects[:0], 0
}

// keep stages an entry whose content is its own.
func (s *step) keep(entry batch.Entry, content []byte) error {
	return s.laterSized(len(content), func(h Host) error { return h.Keep(entry, bytes.NewReader(content)) })
}

// keepStreamed stages an entry whose content must be read now, and may have any size.
func (s *step) keepStreamed(entry batch.Entry, content io.Reader) error {
	start, err := io.ReadAll(io.LimitReader(content, maxEffectBytes))
	if err != nil {
		return err
	}
	if len(start) < maxEffectBytes {
		return s.keep(entry, start)
	}
	return s.laterSized(len(start), func(h Host) error { return h.Keep(entry, io.MultiReader(bytes.NewReader(start), content)) })
}

// stageChunk stages a chunk, and adds its index to a list.
func (s *step) stageChunk(chunk batch.Chunk, data []byte, indexes *[]int) error {
	return s.laterSized(len(data), func(h Host) error {
		index, err := h.StageChunk(chunk, data)
		*indexes = append(*indexes, index)
		return err
	})
}

func (s *step) tell(eventType string, level batch.Level, message string) {
	if s.repeats && eventType != batch.TypeDebug {
		return
	}
	event := batch.Event{Type: eventType, Level: level, Agent: s.node.Name, Message: message}
	s.lane.later(func(h Host) error {
		h.Tell(event)
		return nil
	})
}

// remark tells the sender of a record, if one waits.
func (s *step) remark(offset int64, kind agent.RemarkKind, code, text string) {
	if s.pipeline.job.Kind == batch.KindRequests {
		s.lane.remarks = append(s.lane.remarks, agent.Remark{Offset: offset, Kind: kind, Code: code, Text: strings.Clone(text)})
	}
}
