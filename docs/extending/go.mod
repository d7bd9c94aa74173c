module example.com/meters

go 1.26.0

require github.com/weir/weir v0.0.0

replace github.com/weir/weir => ../..
