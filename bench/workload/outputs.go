package workload

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// output is a buffered file. An error in writing it comes back when it is flushed.
type output struct{ io.Writer }

func (o output) printf(format string, args ...any) { _, _ = fmt.Fprintf(o, format, args...) }

// outputs collects buffered files and reports their errors together on close.
type outputs struct {
	finish []func() error
}

func (o *outputs) create(dir, name string) output {
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		o.finish = append(o.finish, func() error { return err })
		return output{io.Discard}
	}
	buffer := bufio.NewWriterSize(file, 64<<10)
	o.finish = append(o.finish, buffer.Flush, file.Close)
	return output{buffer}
}

func (o *outputs) close() (err error) {
	for _, finish := range o.finish {
		err = errors.Join(err, finish())
	}
	return err
}
