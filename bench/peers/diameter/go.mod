module peers/diameter

go 1.26.8

require github.com/fiorix/go-diameter/v4 v4.6.0

require github.com/ishidawataru/sctp v0.0.0-20251114114122-19ddcbc6aae2 // indirect
