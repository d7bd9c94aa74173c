package erase

import (
	"fmt"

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
		"other spellings, such as with 00 before it, or amid other digits in raw bytes of fixed width",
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
	if e.replacer.Spared > 0 {
		notes = append(notes, fmt.Sprintf("amounts that equal the value are left alone: %d", e.replacer.Spared))
	}
	return notes
}
