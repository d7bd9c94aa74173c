//go:build !amd64

package delimited

func signs(block *[blockSize]byte, separator byte) (separators, quotes, returns uint64) {
	return signsByWords(block, separator)
}
