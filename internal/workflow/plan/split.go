package plan

import (
	"slices"

	"github.com/weir/weir/pkg/udr"
)

// Splitter is a forwarder that may want a file for each value of some fields. Its methods are called before it is configured.
type Splitter interface {
	SplitFields() []string
	// SplitRecords gives it the type that has those fields, if a [SplitEncoder] leads to it.
	SplitRecords(*udr.Type)
	// SeriesMeaning says what tells the sequences of those files apart.
	SeriesMeaning() string
}

// SplitEncoder is an encoder that can keep those files apart. It is given the fields before it is configured.
type SplitEncoder interface {
	// Unless the files are sorted out after it, as in a dry run, it writes their bytes bare.
	SplitBy(fields []string, areSorted bool)
}

func splitFieldsOf(n *Node) []string {
	if splitter, may := n.First.(Splitter); may {
		return splitter.SplitFields()
	}
	return nil
}

// findSplits tells each encoder what the agents after it want.
func (p *Plan) findSplits() {
	first := map[*Node]*Node{}
	for _, n := range p.Nodes {
		if len(n.From) == 0 || !is[SplitEncoder](n.From[0].First) {
			continue
		}
		encoder := n.From[0]
		if first[encoder] == nil {
			first[encoder] = n
			encoder.splitBy = splitFieldsOf(n)
		} else if !slices.Equal(encoder.splitBy, splitFieldsOf(n)) {
			p.report(n, nil, "this agent and %s do not name their files by the same fields; give each its own encode agent", first[encoder].Name)
		}
	}
}

func (n *Node) tellSplit(value any, isDryRun bool) {
	if encoder, can := value.(SplitEncoder); can {
		encoder.SplitBy(n.splitBy, !isDryRun)
	}
	if splitter, may := value.(Splitter); may && len(n.From) > 0 && is[SplitEncoder](n.From[0].First) {
		splitter.SplitRecords(n.From[0].Input)
	}
}
