package erase

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/internal/store"
)

// freeTexts names the members of stored JSON that people or records have filled. Any other is a name or a setting that weir depends on.
var freeTexts = []string{
	"message", "detail", "reason", "cancelled", "errors", "source", "sources", "location", "keywords", "resume", "from", "key",
}

func isFreeText(path []string) bool {
	return !slices.Contains(path, "vars") && slices.ContainsFunc(path, func(name string) bool { return slices.Contains(freeTexts, name) })
}

// replaceIn returns a thing with the stand-in in those strings of its JSON that may change.
func replaceIn[T any](e *erasure, was T, may func(path []string) bool) (now T, isChanged, isLeft bool, _ error) {
	encoded, err := json.Marshal(was)
	if err != nil {
		return was, false, false, err
	}
	replaced, isLeft, err := e.replacer.JSON(encoded, may)
	if err != nil || bytes.Equal(encoded, replaced) {
		return was, false, isLeft, err
	}
	return now, true, isLeft, json.Unmarshal(replaced, &now)
}

// kinds holds what each kind of text is counted as, and what it means if the value must stay in one.
var kinds = map[store.TextKind]struct{ counted, left string }{
	store.EventText:    {events, "an event has the value as the name of a workflow, an agent or a user, which is never changed"},
	store.ChangeText:   {events, "the history of an entry has the value as the name of a user, which is never changed"},
	store.RunText:      {runs, "a run has the value in a name or a variable, which its replays and re-rates need; it goes when the run is pruned"},
	store.KeywordsText: {runs, ""},
	store.DocumentText: {runs, "a schedule, a user, an unread source or a sender whose gaps are sought has the value in its name or settings, which weir goes by"},
}

func (e *erasure) eraseTexts(ctx context.Context) error {
	return e.Store.RewriteTexts(ctx, func(kind store.TextKind, text []byte) (replaced []byte, err error) {
		var isLeft bool
		if kind == store.KeywordsText {
			replaced = []byte(e.replacer.Text(string(text)))
		} else if replaced, isLeft, err = e.replacer.JSON(text, isFreeText); err != nil {
			return nil, err
		}
		if isLeft {
			e.leave("%s", kinds[kind].left)
		}
		return e.keep(kinds[kind].counted, text, replaced), nil
	})
}

// keep counts a change, and returns what is to be stored.
func (e *erasure) keep(kind string, was, now []byte) []byte {
	if !bytes.Equal(was, now) {
		e.count(kind, 1)
	}
	if e.dry {
		return was
	}
	return now
}

// eraseFiles changes weir's copies of tables, scripts and reports, but none that records are still rated by.
func (e *erasure) eraseFiles(ctx context.Context) error {
	return e.Store.RewriteFiles(ctx, func(checksum string, content []byte) ([]byte, error) {
		replaced, within := e.replaceFile(content)
		if within == holdsNothing {
			return content, nil
		}
		user, err := e.userOf(ctx, checksum)
		switch {
		case err != nil:
			return content, err
		case within == holdsValue && user == "":
			return e.keep(files, content, replaced), nil
		case within == holdsValue:
			e.leave("%s has the value in a table or another of its files; take it out there, and deploy or restart that", user)
		case user == "":
			e.leave("the stored file with the checksum %s, of an earlier version or run, %s; it stays as long as those do", checksum, within)
		default:
			e.leave("a file of %s, with the checksum %s, %s; take it out there, and deploy or restart that", user, checksum, within)
		}
		return content, nil
	})
}

// replaceFile returns what a file becomes if it holds the value.
func (e *erasure) replaceFile(content []byte) ([]byte, hidden) {
	var replaced bytes.Buffer
	found, _ := e.copyBare(&replaced, compression.Open(bytes.NewReader(content), wrapping.Text)) // of a damaged file, what can be read is searched
	if found.AsText {
		return replaced.Bytes(), holdsValue
	}
	within, _ := e.searchWrapped(bytes.NewReader(content)) // memory does not fail
	return []byte(dropped), within
}

// userOf names a run that has not ended, or the latest version of a workflow, if one has a file.
func (e *erasure) userOf(ctx context.Context, checksum string) (string, error) {
	has := func(files map[string]string) bool {
		return slices.Contains(slices.Collect(maps.Values(files)), checksum)
	}
	all, err := e.Store.Versions(ctx)
	if err != nil {
		return "", err
	}
	latest := map[string]store.Version{}
	for _, version := range all {
		latest[version.Workflow] = version
	}
	for record, err := range e.Store.ListRuns(ctx, store.RunFilter{States: []store.RunState{store.Waiting, store.Queued, store.Running}}) {
		if err != nil {
			return "", err
		}
		hasInVersion := slices.ContainsFunc(all, func(v store.Version) bool {
			return v.Workflow == record.Scope.Workflow() && v.Number == record.Version && has(v.Files)
		})
		if hasInVersion || has(record.Files) || has(record.LatestTables()) {
			return fmt.Sprintf("run %d of %s", record.ID, record.Scope.Workflow()), nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(latest)) {
		if has(latest[name].Files) {
			return "the latest version of " + name, nil
		}
	}
	return "", nil
}
