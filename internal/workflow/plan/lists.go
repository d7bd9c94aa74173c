package plan

import "slices"

// LoneItemSender is a collector that cannot tell a list of one item from a single value, and so sends the item alone.
type LoneItemSender interface {
	SendsLoneItems()
}

// LoneItemReader is a decoder that can take those for lists. It is told to before it is configured.
type LoneItemReader interface {
	ReadLoneItems()
}

func (n *Node) tellLoneItems(value any) {
	reader, can := value.(LoneItemReader)
	if can && slices.ContainsFunc(n.From, func(before *Node) bool { return before.loneItems }) {
		reader.ReadLoneItems()
	}
}
