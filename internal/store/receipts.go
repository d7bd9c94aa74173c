package store

import "github.com/weir/weir/internal/batch"

// Receipt is the batch that a sender has delivered last, and where to.
type Receipt struct {
	Place string `json:"place"`
	TxnID int64  `json:"txn"`
}

// ReceiptsOf holds those of a scope, by sender. They do not follow a rename, since a receiver
// remembers each batch under the name that sent it.
func ReceiptsOf(scope batch.Scope) Catalog[Receipt] {
	return Catalog[Receipt]("receipts/" + scope)
}
