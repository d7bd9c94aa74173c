package agent

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/weir/weir/pkg/udr"
)

// Function is one that scripts and conditions can call. It hides a built-in of its name.
type Function struct {
	Name   string
	Params []*udr.Type
	Result *udr.Type
	// Call is called from many goroutines, and again when a batch is retried, so it should
	// depend on its arguments alone. It must not change or keep them. An error rejects the record.
	Call func(args []udr.Value) (udr.Value, error)
}

// DefineFunction makes a [Function] of a Go function. That takes values and returns one, of
// the types that [udr.TypeOf] lists, and may also return an error. It panics for any other.
func DefineFunction(name string, function any) Function {
	f := reflect.ValueOf(function)
	defined, err := describeFunction(f)
	if err != nil {
		panic(fmt.Sprintf("agent: the function %s: %v", name, err))
	}
	defined.Name, defined.Call = name, func(args []udr.Value) (udr.Value, error) {
		in := make([]reflect.Value, len(args))
		for i, arg := range args {
			target := reflect.New(f.Type().In(i))
			if err := arg.Scan(target.Interface()); err != nil {
				return udr.Value{}, fmt.Errorf("argument %d: %w", i+1, err)
			}
			in[i] = target.Elem()
		}
		out := f.Call(in)
		if len(out) > 1 && !out[1].IsNil() {
			return udr.Value{}, out[1].Interface().(error)
		}
		return udr.ValueOf(out[0].Interface())
	}
	return defined
}

func describeFunction(f reflect.Value) (described Function, err error) {
	if f.Kind() != reflect.Func || f.Type().IsVariadic() {
		return described, errors.New("expected a func with a fixed number of arguments")
	}
	signature := f.Type()
	if n := signature.NumOut(); n != 1 && (n != 2 || signature.Out(1) != reflect.TypeFor[error]()) {
		return described, errors.New("it must return one value, or one and an error")
	}
	described.Result, err = udr.TypeOf(signature.Out(0))
	for param := range signature.Ins() {
		t, unfit := udr.TypeOf(param)
		described.Params = append(described.Params, t)
		err = errors.Join(err, unfit)
	}
	return described, err
}
