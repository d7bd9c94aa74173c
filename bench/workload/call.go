package workload

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

type call struct {
	id, account, caller, callee, dialled, disposition string
	start                                             time.Time
	ring, talk, channel                               int
}

const customers = 5000

func newCall(random *rand.Rand, deck deck, serial int, start time.Time) call {
	c := call{
		id:          fmt.Sprintf("%d.%d", start.Unix(), serial),
		account:     fmt.Sprintf("acct-%04d", random.IntN(customers)),
		caller:      fmt.Sprintf("02079460%03d", random.IntN(1000)),
		disposition: "ANSWERED",
		start:       start,
		channel:     2 * serial,
		ring:        1 + random.IntN(20),
		talk:        int(random.ExpFloat64() * 150),
	}
	if random.IntN(100) < 20 {
		c.disposition = []string{"NO ANSWER", "BUSY", "FAILED"}[random.IntN(3)]
		c.talk = 0
	}
	c.callee = deck.rates[random.IntN(len(deck.rates))].prefix
	if random.IntN(1000) == 0 {
		c.callee = unratedCode
	}
	c.callee += digits(random, 12-len(c.callee))
	switch {
	case strings.HasPrefix(c.callee, "44") && c.callee[2] != '0':
		c.dialled = "0" + c.callee[2:]
	case random.IntN(2) == 0:
		c.dialled = "+" + c.callee
	default:
		c.dialled = "00" + c.callee
	}
	return c
}

// write prints the call as Asterisk's cdr_csv does, with uniqueid and userfield on.
func (c call) write(w output) {
	answered := c.start.Add(time.Duration(c.ring) * time.Second)
	answer := ""
	if c.disposition == "ANSWERED" {
		answer = `"` + answered.Format(time.DateTime) + `"`
	}
	w.printf(`"%s","%s","%s","outbound","""Desk %s"" <%s>","PJSIP/%s-%08x","PJSIP/trunk-%08x",`,
		c.account, c.caller, c.dialled, c.caller[8:], c.caller, c.caller[8:], c.channel, c.channel+1)
	w.printf(`"Dial","PJSIP/%s@trunk,60,tT","%s",%s,"%s",%d,%d,"%s","DOCUMENTATION","%s",""`+"\n",
		c.dialled, c.start.Format(time.DateTime), answer,
		answered.Add(time.Duration(c.talk)*time.Second).Format(time.DateTime), c.ring+c.talk, c.talk, c.disposition, c.id)
}

func (c call) writeRated(w output, r rate) {
	billed, charge := r.price(c.talk)
	w.printf("%s,%s,%s,%s,%s,%d,%s,%s\n", c.id, c.account, c.caller, c.callee,
		c.start.UTC().Format(time.RFC3339), billed, r.destination, money(charge))
}

func digits(random *rand.Rand, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = byte('0' + random.IntN(10))
	}
	return string(text)
}
