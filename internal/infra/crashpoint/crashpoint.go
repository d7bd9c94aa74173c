// Package crashpoint names the moments of the commit protocol, so that a test can
// kill the process at each. It does nothing unless built with the crashpoints tag.
package crashpoint

// Point is a moment of the commit protocol.
type Point string

// The moments, in order.
const (
	Bound       Point = "bound"
	Claimed     Point = "claimed"
	Leased      Point = "leased"
	InBlock     Point = "in-block"
	KeysClaimed Point = "keys-claimed"
	Staged      Point = "staged"
	Committed   Point = "committed"
	Visible     Point = "visible"
	Settled     Point = "settled"
	Audited     Point = "audited"
	Published   Point = "published"
	Disposed    Point = "disposed"
	// Compacted is after the files of a compaction are written, and before they count.
	Compacted Point = "compacted"
	// Erasing is at each thing that an erasure changes, and before it clears the free pages.
	Erasing Point = "erasing"
)
