package workload

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// outputs collects buffered files and reports their errors together on close.
type outputs struct {
	finish []func() error
}

func (o *outputs) create(dir, name string) io.Writer {
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		o.finish = append(o.finish, func() error { return err })
		return io.Discard
	}
	buffer := bufio.NewWriterSize(file, 64<<10)
	o.finish = append(o.finish, buffer.Flush, file.Close)
	return buffer
}

func (o *outputs) close() (err error) {
	for _, finish := range o.finish {
		err = errors.Join(err, finish())
	}
	return err
}
