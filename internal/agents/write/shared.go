package write

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir/weir/internal/durable"
	"github.com/weir/weir/pkg/agent"
)

// idFile tells a folder from another that has the same path on another machine.
const idFile = ".weir-folder"

// checkShared returns the ID of a folder that all processors of the run see, or "" if
// there are no others. Output in a folder of one machine's own would never reach billing.
func checkShared(b agent.Batch, dir string) (string, error) {
	if !b.Distributed() {
		return "", nil
	}
	id, err := readID(dir)
	if errors.Is(err, fs.ErrNotExist) {
		id, err = makeID(dir)
	}
	if err != nil {
		return "", err
	}
	agreed, err := b.Agree(id)
	if err == nil && agreed != id {
		err = fmt.Errorf("%s is not the folder that this run has delivered to, since its %s differs; "+
			"mount the same storage in every processor or, if the folder was replaced, start a new run", dir, idFile)
	}
	return id, err
}

// checkSame refuses a folder that is not the one in which a file was staged.
func checkSame(dir, staged string) error {
	if id, _ := readID(dir); staged != "" && id != staged { // one that cannot be read is not the same
		return fmt.Errorf("the file was staged in a folder whose %s holds %s, and this is another", idFile, staged)
	}
	return nil
}

func readID(dir string) (string, error) {
	id, err := os.ReadFile(filepath.Join(dir, idFile))
	return string(id), err
}

// makeID gives a folder an ID, unless another processor is quicker.
func makeID(dir string) (string, error) {
	id := rand.Text()
	draft := filepath.Join(dir, idFile+"-"+id)
	file, err := createHidden(draft, false, bufio.NewWriter(nil))
	if err != nil {
		return "", err
	}
	defer os.Remove(draft)
	defer file.abandon()
	_, err = file.Write([]byte(id))
	if err = errors.Join(err, file.finish()); err == nil {
		err = durable.Rename(draft, filepath.Join(dir, idFile))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return readID(dir)
}
