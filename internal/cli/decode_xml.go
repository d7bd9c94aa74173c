package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/format/xml"
	"github.com/weir/weir/internal/format/xmlpush"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/pkg/agent"
)

func (a *app) decodeXMLCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "xml --record NAME FILE",
		Short: "Print the elements of one name as JSON objects",
		Long: "Print the elements of one name as JSON objects. Attributes are @name, text beside them is #text, and repeated children are lists. " +
			"For typed fields, write a format file of kind xml.",
		Example: "  weir decode xml --record reading examples/wells/samples/readings.xml",
		Args:    oneArgument("the file"),
	}
	record := command.Flags().String("record", "", "the `name` of the element, after any of its parents: reading, or well/reading")
	command.RunE = action(func(ctx context.Context, args []string) error {
		if *record == "" {
			return misuse{errors.New("name the element that is a record with --record")}
		}
		path, err := xmlpush.ParsePath(*record)
		if err != nil {
			return misuse{err}
		}
		return readSources(args[0], compression.Records, func(name string, in agent.Stream) error {
			out := bufio.NewWriterSize(a.stdout, 64<<10)
			printer := xml.NewPrinter(out)
			document := xmlpush.NewReader(in, printer)
			document.Want(path)
			err := errors.Join(a.pushAll(ctx, name, document), out.Flush())
			if err == nil && printer.Printed == 0 {
				fmt.Fprintf(a.stderr, "%s: warning: no element is named %s\n", name, *record)
			}
			return err
		})
	})
	return command
}

// pushAll reads a document to its end, and names the subtrees that are flawed.
func (a *app) pushAll(ctx context.Context, name string, document *xmlpush.Reader) error {
	var skipped int64
	for ctx.Err() == nil {
		err := document.Step()
		switch flawed, isFlawed := errors.AsType[*xmlpush.Flawed](err); {
		case isFlawed:
			fmt.Fprintln(a.stderr, printable(fmt.Sprintf("%s:%d: %s", name, flawed.Cause.Line, flawed.Cause.Message)))
			skipped++
		case errors.Is(err, io.EOF):
			return undecoded(name, skipped)
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return errReported
}
