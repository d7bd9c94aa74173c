package keyed

import "time"

// Roll says when a file of an agent's output ends. A limit of zero is none.
type Roll struct {
	Records int64         `yaml:"records" doc:"The most records in a file."`
	Bytes   int64         `yaml:"bytes" doc:"The size that ends a file, before any compression."`
	Every   time.Duration `yaml:"every" doc:"The longest that a record waits for its file."`
}

// IsFull reports whether a file has reached a limit.
func (r *Roll) IsFull(records, bytes int64) bool {
	return r.Records > 0 && records >= r.Records || r.Bytes > 0 && bytes >= r.Bytes
}
