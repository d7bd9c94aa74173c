package control

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
)

// succession refuses a deployment that must not follow the latest version of its workflow.
type succession func(ctx context.Context, next, latest store.Version) error

func describeVersion(v store.Version) string {
	return fmt.Sprintf("%s@%d, which %s deployed at %s", v.Workflow, v.Number, v.User, v.Deployed.Format(time.RFC3339))
}

// requireUnusedName refuses a draft that has taken the name of another workflow.
func (s *Service) requireUnusedName(ctx context.Context, was, name string) error {
	if name == was {
		return nil
	}
	versions, err := s.Store.Versions(ctx)
	if err != nil {
		return err
	}
	scopes, err := s.Store.Scopes(ctx)
	if err != nil {
		return err
	}
	deployed := slices.ContainsFunc(versions, func(v store.Version) bool { return v.Workflow == name })
	hasRun := slices.ContainsFunc(scopes, func(scope batch.Scope) bool { return scope.Workflow() == name })
	if deployed || hasRun {
		return conflict("this draft of %s has the name %s, and would replace the workflow of that name; change the name back, or choose one that is free", was, name)
	}
	return nil
}

// follows is the [succession] of a draft, which knows the version that it was made from.
func (d draft) follows(_ context.Context, _, latest store.Version) error {
	if latest.Workflow == d.Workflow && latest.Number == d.Version {
		return nil
	}
	return conflict("the draft was not made from %s, and would undo it; make your edits to that version, or confirm that the draft replaces version %d",
		describeVersion(latest), latest.Number)
}

// folderFollows is the [succession] of a folder. That does not say which version it was
// made from, so it must have whatever others have changed since it was last deployed.
func (s *Service) folderFollows(ctx context.Context, next, latest store.Version) error {
	all, err := s.Store.Versions(ctx)
	if err != nil {
		return err
	}
	if former := formerName(all, next); former != "" {
		return conflict("%s was deployed as %s, and would now replace %s from %s; change its name back, or deploy with --replace %d",
			next.Dir, former, describeVersion(latest), latest.Dir, latest.Number)
	}
	base := baseOf(all, next, latest)
	names := maps.Clone(latest.Files)
	maps.Copy(names, base.Files)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		undone, err := s.undoes(ctx, base.Files[name], latest.Files[name], next.Files[name])
		if err != nil {
			return err
		}
		if undone {
			return conflict("%s lacks a change to %s that is in %s; make that change in the folder too (the console shows how versions differ), or undo it by deploying with --replace %d",
				next.Dir, name, describeVersion(latest), latest.Number)
		}
	}
	return nil
}

// formerName returns the name under which a folder was last deployed, unless it has ever had its present one.
func formerName(all []store.Version, next store.Version) string {
	var last store.Version
	for _, v := range all {
		switch {
		case v.Dir != next.Dir || v.Edited:
		case v.Workflow == next.Workflow:
			return ""
		case v.Deployed.After(last.Deployed):
			last = v
		}
	}
	return last.Workflow
}

// baseOf returns the version that a folder is taken to be made from: the last that its user
// has deployed from it or, for a folder that is new here, the one before the latest.
func baseOf(all []store.Version, next, latest store.Version) store.Version {
	var previous store.Version
	for _, v := range slices.Backward(all) {
		if v.Workflow != next.Workflow {
			continue
		}
		if v.Dir == next.Dir && v.User == next.User && !v.Edited {
			return v
		}
		if v.Number < latest.Number && previous.Number == 0 {
			previous = v
		}
	}
	if latest.Number == 1 && !latest.Edited {
		return latest // it has changed nothing that could be undone
	}
	return previous
}

// undoes reports whether the file next lacks a change between base and latest. Each is a
// checksum, or empty for a file that is not there.
func (s *Service) undoes(ctx context.Context, base, latest, next string) (bool, error) {
	if latest == base || latest == next {
		return false, nil
	}
	if next == base {
		return true, nil
	}
	var files [3]map[string]int
	for i, checksum := range []string{base, latest, next} {
		var err error
		if files[i], err = s.countLines(ctx, checksum); err != nil {
			return false, err
		}
	}
	before := files[0]
	after := files[1]
	now := files[2]
	for line, times := range after {
		if times > before[line] && now[line] <= before[line] {
			return true, nil
		}
	}
	for line, times := range before {
		if times > after[line] && now[line] >= times {
			return true, nil
		}
	}
	return false, nil
}

// countLines returns how often a stored file has each line that is not blank.
func (s *Service) countLines(ctx context.Context, checksum string) (map[string]int, error) {
	lines := map[string]int{}
	if checksum == "" {
		return lines, nil
	}
	content, err := s.Store.File(ctx, checksum)
	if err != nil {
		return nil, fmt.Errorf("read a file of a version: %w", err)
	}
	for line := range bytes.Lines(content) {
		lines[string(bytes.TrimSpace(line))]++
	}
	delete(lines, "")
	return lines, nil
}
