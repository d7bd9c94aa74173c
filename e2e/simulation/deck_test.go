package simulation

import (
	"fmt"
	"maps"
	"slices"
)

// prefixes are so few that the loss of one is over 5%. The first catches the calls of any that is lost.
var prefixes = []string{"4", "41", "43", "44", "441", "447", "4479", "46", "49", "491"}

// unrated is a prefix that the deck lacks until the operator fixes it. It sorts first, so no cut loses it alone.
const unrated = "3"

func (w *world) installDeck() {
	w.deck = deck{}
	for _, prefix := range prefixes {
		w.deck[prefix] = 0
	}
	w.reprice()
}

func (w *world) reprice() {
	w.tell("write a deck with new prices")
	w.deck = w.withNewPrices()
	w.writeDeck()
}

func (w *world) withNewPrices() deck {
	d := deck{}
	for _, prefix := range slices.Sorted(maps.Keys(w.deck)) {
		d[prefix] = w.between(10, 999)
	}
	return d
}

// dropPrefix shrinks the deck on purpose.
func (w *world) dropPrefix() {
	prefix := pick(w, prefixes[1:len(prefixes)-1])
	w.tell("drop %s from the deck", prefix)
	delete(w.deck, prefix)
	w.deckShrunk = true
	w.writeDeck()
}

// cutDeck leaves a copy of the deck half done. A first deck is spared, since nothing could show that it is cut.
func (w *world) cutDeck() {
	if !w.established {
		return
	}
	text := deckText(w.deck)
	text = text[:w.between(len(text)/3, len(text)-2)]
	w.tell("cut the deck to %q", text)
	w.write(w.path("w", "rates.csv"), text)
	w.deckCut = true
	w.appendCalls()
	w.runAndCheck()
}

func (w *world) restoreDeck() {
	if w.deckCut {
		w.tell("make the deck whole")
		w.writeDeck()
	}
}

func (w *world) writeDeck() {
	w.write(w.path("w", "rates.csv"), deckText(w.deck))
	w.deckCut = false
}

func deckText(d deck) []byte {
	text := []byte("prefix,rate\n")
	for _, prefix := range slices.Sorted(maps.Keys(d)) {
		text = fmt.Appendf(text, "%s,%d\n", prefix, d[prefix])
	}
	return text
}
