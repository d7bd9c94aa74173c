// Command weir collects, rates and delivers usage records, each exactly once.
package main

import "github.com/weir/weir/pkg/weir"

func main() { weir.Main() }
