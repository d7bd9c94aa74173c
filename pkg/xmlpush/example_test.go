package xmlpush_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/weir/weir/pkg/xmlpush"
)

type printer struct{}

func (printer) Push(reading xmlpush.Element) error {
	well, _ := reading.Parent()
	id, _ := well.Attr("id")
	for value := range reading.Children() {
		fmt.Println(id, value.Name().Local, value.Text(), "on line", value.Line())
	}
	return nil
}

func (printer) Done() error {
	fmt.Println("done")
	return nil
}

func Example() {
	reader := xmlpush.NewReader(strings.NewReader(`<well id="w1"><name>Heather</name>
		<reading><oil>12.5</oil></reading>
		<reading><oil>12.1</oil><gas>3</gas></reading>
	</well>`), printer{})
	if err := reader.Want("well/reading"); err != nil {
		log.Fatal(err)
	}
	if err := reader.Run(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// w1 oil 12.5 on line 2
	// w1 oil 12.1 on line 3
	// w1 gas 3 on line 3
	// done
}
