package delimited

// signs is [signsByWords] in SSE2, which every amd64 processor has.
//
//go:noescape
func signs(block *[blockSize]byte, separator byte) (separators, quotes, returns uint64)
