package store

// Bucket stands for the TxnIDs that give it when divided by BucketSize. An audit never changes,
// so sums over a bucket hold for as long as its count does.
type Bucket int64

// BucketSize is the most audits in a [Bucket].
const BucketSize = 512

// AuditFilter chooses audits. A zero field matches all.
type AuditFilter struct {
	Place
	Span
	TxnIDs []int64
	// Corrects chooses the corrections of a batch.
	Corrects int64
	// Bare leaves out all but each audit's TxnID, Scope, Committed and Outcomes, which is far quicker.
	Bare bool
	Page
}
