package agent_test

import (
	"context"
	"fmt"
	"strconv"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/agenttest"
	"github.com/weir/weir/pkg/udr"
)

// require rejects the records in which a field is empty.
type require struct {
	Field string `yaml:"field" shorthand:"true" required:"true" doc:"The field that must not be empty."`
	path  udr.Path
}

func (r *require) Configure(c agent.Config) (err error) {
	c.Output(agent.MainRoute, c.Input())
	if r.path, err = c.Input().Path(r.Field); err != nil {
		return agent.Mistakef("field", "%v", err)
	}
	return nil
}

func (r *require) Consume(b agent.Batch, record *udr.Record) error {
	if r.path.Get(record).String() == "" {
		b.Reject("EMPTY", r.Field+" is empty")
	} else {
		b.Route(agent.Main, record)
	}
	return nil
}

func ExampleDefine() {
	factory := agent.Define("require", func(r require) *require { return &r })

	type Call struct{ Account string }
	known, _ := udr.ValueOf(Call{"sales"})
	unknown, _ := udr.ValueOf(Call{})
	result, err := agenttest.Run(context.Background(), agenttest.Case{
		Factory: factory, Settings: "account", Records: []*udr.Record{known.Record(), unknown.Record()},
	})
	fmt.Println(result.Records[agent.MainRoute], result.Rejects, err)
	// Output: [Call{account: "sales"}] [{EMPTY account is empty}] <nil>
}

func ExampleDefineFunction() {
	parseHex := agent.DefineFunction("parseHex", func(text string) (int64, error) { return strconv.ParseInt(text, 16, 64) })

	fmt.Println(parseHex.Params, parseHex.Result)
	fmt.Println(parseHex.Call([]udr.Value{udr.StringValue("ff")}))
	// Output:
	// [string] int
	// 255 <nil>
}
