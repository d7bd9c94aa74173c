// Package writers tells whether any process has a file open for writing, and waits for
// writers to finish. It asks the operating system, and knows nothing of what the file holds.
package writers

// Open reports whether some process, this one included, has the file open for writing.
// Where that cannot be told, known is false and open means nothing: on a system other than
// Linux, on a file system that other machines can write to, or for another user's file.
func Open(path string) (open, known bool) {
	return probe(path)
}
