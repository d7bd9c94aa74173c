package script

import (
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// columnCall makes the loop of a built-in, given its arguments.
type columnCall func(args []columnEval) columnEval

// loopOf returns one that calls the Go function of a built-in with no value in between, or nil if that must be lifted.
func loopOf(f any) columnCall {
	switch f := f.(type) {
	case func(string) string:
		return textLoop(func(s, _ string) string { return f(s) })
	case func(string, string) string:
		return textLoop(f)
	case func(string, string) bool:
		return testLoop(f)
	case func(int64, int64) (int64, error):
		return intLoop(f)
	}
	return nil
}

func textLoop(f func(a, b string) string) columnCall {
	return func(args []columnEval) columnEval {
		return func(x *columnRun, rows column.Rows) *column.Vector {
			a, out := args[0](x, rows).Texts, x.vector(udr.StringType)
			b := a
			if len(args) > 1 {
				b = args[1](x, rows).Texts
			}
			for _, row := range rows {
				out.Texts[row] = f(a[row], b[row])
				if len(out.Texts[row]) > maxTextBytes {
					x.leaveAlone(row)
				}
			}
			return out
		}
	}
}

func testLoop(f func(a, b string) bool) columnCall {
	return func(args []columnEval) columnEval {
		return func(x *columnRun, rows column.Rows) *column.Vector {
			a, b := args[0](x, rows).Texts, args[1](x, rows).Texts
			out := x.vector(udr.BoolType)
			for _, row := range rows {
				out.Ints[row] = column.Bit(f(a[row], b[row]))
			}
			return out
		}
	}
}

func intLoop(f func(a, b int64) (int64, error)) columnCall {
	return func(args []columnEval) columnEval {
		return func(x *columnRun, rows column.Rows) *column.Vector {
			a, b := args[0](x, rows).Ints, args[1](x, rows).Ints
			out := x.vector(udr.IntType)
			for _, row := range rows {
				n, err := f(a[row], b[row])
				out.Ints[row] = n
				if err != nil {
					x.leaveAlone(row)
				}
			}
			return out
		}
	}
}
