package erase

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/pkg/client"
)

func (e *erasure) result() client.Erased {
	return client.Erased{Found: e.found, Left: append([]string{}, e.left...), Unreachable: e.unreachable(), Notes: e.notes()}
}

func (e *erasure) unreachable() []string {
	places := []string{
		"the outputs that have been delivered, and the notifications that were sent",
		"source files, and the databases and topics that are collected from",
		"your own tables and workflow folders, which the next run copies again",
		"backups, logs, and the disks' own free blocks",
		"other spellings, such as with 00 before it, or with accents in Latin-1, or amid other digits in raw bytes of fixed width",
	}
	if e.InCluster {
		places = append(places,
			"Kafka's messages, until their retention ends",
			"PostgreSQL's write-ahead log and its archives",
			"Redis's AOF and RDB files, until it next writes them anew: give it BGREWRITEAOF and BGSAVE")
	}
	return places
}

func (e *erasure) notes() []string {
	notes := []string{}
	if e.undelivered {
		notes = append(notes, "some of its records have not been delivered: they leave under the stand-in, or wait in ECS as ERASED "+
			"if a script or a key could depend on it; to bill them as they are, replay or flush before erasing")
	}
	if e.found[states] > 0 {
		notes = append(notes, "records with the value that arrive later count as another's, with aggregates and a grant of their own; erase once its last records are in")
	}
	if e.found[usageRows]+e.found[entries]+e.found[states]+e.found[archives] > 0 {
		notes = append(notes, "the batches that held it can be rated again only from their original sources, and with --force")
	}
	if len(e.undecoded) > 0 {
		notes = append(notes, "bytes that were not decoded get the stand-in in any column, even for another's quantity that equals the value; "+
			"look at these ECS entries: "+listIDs(e.undecoded))
	}
	if len(e.dropped) > 0 {
		notes = append(notes, "bytes that may hide the value and that no replay needs are dropped whole, in these ECS entries: "+listIDs(e.dropped))
	}
	if amounts := e.spared(true); amounts != "" {
		notes = append(notes, "amounts that equal the value are left alone: "+amounts)
	}
	if others := e.spared(false); others != "" && !e.replacer.IsLongNumber() {
		notes = append(notes, "numbers that equal the value are left alone, since they may be quantities: "+others+"; "+toMark)
	}
	return notes
}

const toMark = "if such a field identifies someone, list it under personal, run the workflow, and erase again"

// leaveLongNumbers is for ints that are more likely the identifier than a quantity.
func (e *erasure) leaveLongNumbers() {
	if others := e.spared(false); others != "" && e.replacer.IsLongNumber() {
		e.leave("numbers equal the value in fields that are neither personal, keys nor amounts: %s; %s", others, toMark)
	}
}

// spared counts, field by field, the ints that equal the value and stay: either the amounts, or the others.
func (e *erasure) spared(areAmounts bool) string {
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(e.replacer.Spared)) {
		if e.replacer.Amounts[name] == areAmounts {
			counts = append(counts, fmt.Sprintf("%d in %s", e.replacer.Spared[name], name))
		}
	}
	return strings.Join(counts, ", ")
}

func listIDs(ids []int64) string {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	var listed []string
	for _, id := range ids[:min(len(ids), maxLeft)] {
		listed = append(listed, strconv.FormatInt(id, 10))
	}
	if len(ids) > maxLeft {
		listed = append(listed, fmt.Sprintf("and %d more", len(ids)-maxLeft))
	}
	return strings.Join(listed, ", ")
}
