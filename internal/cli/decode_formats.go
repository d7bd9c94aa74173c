package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/ber"
	"github.com/weir/weir/internal/format/xml"
	"github.com/weir/weir/internal/format/xmlpush"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
)

func (p *program) decodeBERCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ber --module M --type T FILE",
		Short: "Print the values of an ASN.1 type, in BER or DER, as JSON objects",
		Long: "Print the values of an ASN.1 type, in BER or DER, as JSON objects. A CHOICE is an object with one key, and bytes are hex. " +
			"For conversions and overrides, write a format file of kind ber.",
		Example: "  weir decode ber --module TAP-0312.asn --type DataInterChange --each transferBatch.callEventDetails CDAAAAABBBBB00001\n" +
			"  weir decode ber --module 32298/ --type GPRSRecord --framing ts32297 pgw.cdr",
		Args: oneArgument("the file"),
	}
	var (
		definition ber.Definition
		frame      ber.Frame
		modules    []string
		options    format.ReadOptions
	)
	flags := command.Flags()
	flags.StringArrayVar(&modules, "module", nil, "the `path` of a module, or of a folder of them; may be repeated")
	flags.StringVar(&definition.Type, "type", "", "the `type` of the values in the file, as Type or Module.Type")
	flags.StringVar(&definition.Each, "each", "", "the `path` of a list within the value, whose items are the records")
	flags.StringSliceVar(&definition.Filler, "filler", nil, "the `bytes` that may fill the space between records, such as FF,00")
	flags.StringVar(&definition.Framing, "framing", "", "`ts32297` for the file and record headers of 3GPP TS 32.297")
	flags.IntVar(&definition.FileHeader, "file-header", 0, "the `bytes` of a vendor's header at the start of the file")
	flags.IntVar(&frame.Size, "frame-size", 0, "the `bytes` of a vendor's header before each record")
	flags.IntVar(&frame.LengthAt, "frame-length-at", 0, "the `position` of the record's length in that header, from 0")
	flags.IntVar(&frame.LengthSize, "frame-length-size", 2, "the `bytes` of the length")
	flags.BoolVar(&frame.LittleEndian, "frame-little-endian", false, "the length has its low byte first")
	flags.BoolVar(&frame.Inclusive, "frame-inclusive", false, "the length counts the header too")
	flags.StringVar(&options.Timezone, "timezone", "", "the `zone` of times that name none (default UTC)")
	unframed := frame
	return withWork(command, func(ctx context.Context, args []string) error {
		if len(modules) == 0 || definition.Type == "" {
			return misuse{errors.New("give the ASN.1 module with --module, and the type of the file's values with --type")}
		}
		for _, module := range modules {
			definition.Module = append(definition.Module, agent.Path(module))
		}
		if frame != unframed {
			definition.Frame = &frame
		}
		compiled, err := definition.Compile(ber.Kind.Name)
		if err != nil {
			return misuse{err}
		}
		decoder, err := compiled.NewDecoder(nil, options)
		if err != nil {
			return misuse{err}
		}
		p.warn(compiled.Warnings)
		return p.decodeFile(ctx, args[0], compiled.Unwrapping(), decoder)
	})
}

func (p *program) decodeXMLCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "xml --record NAME FILE",
		Short: "Print the elements of one name as JSON objects",
		Long: "Print the elements of one name as JSON objects. Attributes are @name, text beside them is #text, and repeated children are lists. " +
			"For typed fields, write a format file of kind xml.",
		Example: "  weir decode xml --record reading examples/wells/samples/readings.xml",
		Args:    oneArgument("the file"),
	}
	record := command.Flags().String("record", "", "the `name` of the element, after any of its parents: reading, or well/reading")
	return withWork(command, func(ctx context.Context, args []string) error {
		if *record == "" {
			return misuse{errors.New("name the element that is a record with --record")}
		}
		path, err := xmlpush.ParsePath(*record)
		if err != nil {
			return misuse{err}
		}
		return readSources(args[0], wrapping.Records, func(name string, in agent.Stream) error {
			out := bufio.NewWriterSize(p.stdout, 64<<10)
			printer := xml.NewPrinter(out)
			document := xmlpush.NewReader(in, printer)
			document.Want(path)
			err := errors.Join(p.pushAll(ctx, name, document), out.Flush())
			if err == nil && printer.Printed == 0 {
				fmt.Fprintf(p.stderr, "%s: warning: no element is named %s\n", name, *record)
			}
			return err
		})
	})
}

// pushAll reads a document to its end, and names the subtrees that are flawed.
func (p *program) pushAll(ctx context.Context, name string, document *xmlpush.Reader) error {
	var skipped int64
	for ctx.Err() == nil {
		err := document.Step()
		flawed, isFlawed := errors.AsType[*xmlpush.Flawed](err)
		switch {
		case isFlawed:
			fmt.Fprintln(p.stderr, printable(fmt.Sprintf("%s:%d: %s", name, flawed.Cause.Line, flawed.Cause.Message)))
			skipped++
		case errors.Is(err, io.EOF):
			return undecoded(name, skipped)
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return errReported
}
