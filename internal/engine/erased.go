package engine

import (
	"fmt"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/udr"
)

// rejectErased takes the records that hold a stand-in out of a block, unless the agent only delivers them.
// Any other might price a stand-in wrongly, or take its record for new.
func (s *step) rejectErased(block []*udr.Record, ranks []int) ([]*udr.Record, []int, error) {
	job := &s.pipeline.job
	if job.StandIns == nil || job.Force || s.forwards || len(s.node.Sinks) > 0 {
		return block, ranks, nil
	}
	kept := 0
	for i, record := range block {
		field := job.StandIns.FieldOf(record)
		if field == "" {
			block[kept] = record
			if len(ranks) > 0 {
				ranks[kept] = ranks[i]
			}
			kept++
			continue
		}
		s.counts.In++
		s.begin(record)
		if len(ranks) > 0 {
			s.call.rank = ranks[i]
		}
		s.Reject(batch.CodeErased, fmt.Sprintf("%s has been erased, so the record might be priced wrongly or billed twice; "+
			"edit or discard it, or replay it as it is with --force", field))
		s.consumed.next(&record.Origin)
		if err := s.conclude(); err != nil {
			return nil, nil, err
		}
	}
	return block[:kept], ranks[:min(kept, len(ranks))], nil
}
