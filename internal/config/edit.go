package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// Get returns the value of a mapping's key or of a list's index, or nil.
func (v *Value) Get(step string) *Value {
	if i := v.index(step); i >= 0 {
		return v.Items[i]
	}
	return nil
}

func (v *Value) index(step string) int {
	if v == nil {
		return -1
	}
	if i, err := strconv.Atoi(step); err == nil && v.Kind == List && i >= 0 && i < len(v.Items) {
		return i
	}
	return slices.IndexFunc(v.Keys, func(key *Value) bool { return key.Text == step })
}

// plainScalar matches what needs no quotes, even between braces.
var plainScalar = regexp.MustCompile(`^[\w/][\w./()-]*$`)

// Flow formats the value on one line.
func (v *Value) Flow() string {
	items := make([]string, len(v.Items))
	for i, item := range v.Items {
		items[i] = item.Flow()
		if v.Kind == Mapping {
			items[i] = v.Keys[i].Flow() + ": " + items[i]
		}
	}
	switch {
	case v.Kind == Empty:
		return "null"
	case v.Kind == List:
		return "[" + strings.Join(items, ", ") + "]"
	case v.Kind == Mapping && len(items) == 0:
		return "{}"
	case v.Kind == Mapping:
		return "{ " + strings.Join(items, ", ") + " }"
	case plainScalar.MatchString(v.Text) && !strings.EqualFold(v.Text, "null"):
		return v.Text
	case strings.Contains(v.Text, `"`) && !strings.ContainsFunc(v.Text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return "'" + strings.ReplaceAll(v.Text, "'", "''") + "'"
	}
	return strconv.Quote(v.Text)
}

// With returns a copy of v that has value at a path of keys. A nil value removes the last key.
func (v *Value) With(path []string, value *Value) *Value {
	if len(path) == 0 {
		return value
	}
	changed := &Value{Kind: Mapping}
	if v != nil && (v.Kind == Mapping || v.Kind == List) {
		changed = &Value{Kind: v.Kind, Keys: slices.Clone(v.Keys), Items: slices.Clone(v.Items)}
	}
	item := changed.Get(path[0]).With(path[1:], value)
	switch i := changed.index(path[0]); {
	case i >= 0 && item != nil:
		changed.Items[i] = item
	case i >= 0 && changed.Kind == Mapping:
		changed.Keys = slices.Delete(changed.Keys, i, i+1)
		changed.Items = slices.Delete(changed.Items, i, i+1)
	case item != nil && changed.Kind == Mapping:
		changed.Keys = append(changed.Keys, &Value{Kind: Scalar, Text: path[0]})
		changed.Items = append(changed.Items, item)
	}
	return changed
}

// Rewrite returns the text of a document, whose tree is root, as [Value.With] changes it. It
// rewrites the fewest lines that it can, so that the others keep their layout and comments.
func Rewrite(content string, root *Value, path []string, value *Value) (string, error) {
	lines := textOf(content)
	return lines.rewrite(root, len(lines), path, value).ifItIs(root.With(path, value), strings.Join(path, "."))
}

// Splice returns the text of a document in which a top-level list has a further item before a
// position or, if that item is nil, lacks the one at the position. All other lines stay as they are.
func Splice(content string, root *Value, key string, position int, item *Value) (string, error) {
	lines, list := textOf(content), root.Get(key)
	if list == nil || list.Kind != List || !lines.isBlock(list) || position > len(list.Items) || item == nil && position == len(list.Items) {
		return "", fmt.Errorf("%s has no such place, or is written in a way that only an edit of the text can change", key)
	}
	// endOf returns the index of the line after an item's last.
	endOf := func(i int) int {
		if i+1 < len(list.Items) {
			return lines.trim(lines.start(list, i+1))
		} else if next := root.index(key) + 1; next < len(root.Keys) {
			return lines.trim(root.Keys[next].Line - 1)
		}
		return lines.trim(len(lines))
	}
	changed := &Value{Kind: List, Items: slices.Clone(list.Items)}
	if item == nil {
		changed.Items = slices.Delete(changed.Items, position, position+1)
		lines = slices.Delete(lines, lines.start(list, position), endOf(position))
	} else {
		at := lines.start(list, 0)
		if position > 0 {
			at = endOf(position - 1)
		}
		changed.Items = slices.Insert(changed.Items, position, item)
		lines = slices.Insert(lines, at, lines.dash(list.Items[0])+item.Flow())
	}
	return lines.ifItIs(root.With([]string{key}, changed), key)
}

// text is the lines of a document.
type text []string

func textOf(content string) text {
	return strings.Split(strings.TrimPrefix(strings.ReplaceAll(content, "\r\n", "\n"), "\uFEFF"), "\n")
}

// ifItIs joins the lines. An anchor, or a layout that is not foreseen, must not have changed more than was asked.
func (t text) ifItIs(wanted *Value, what string) (string, error) {
	joined := strings.Join(t, "\n")
	if now := new(Document).Parse([]byte(joined)); now == nil || now.Flow() != wanted.Flow() {
		return "", fmt.Errorf("%s is written in a way that only an edit of the text can change", what)
	}
	return joined, nil
}

// itemStart matches what precedes an item of a list on a line of its own. One in braces has the position of what they hold.
var itemStart = regexp.MustCompile(`^(\s*-\s+)(?:[{[]\s*)?$`)

// start returns the index of the line on which an item of v begins, or -1 if it has no line of its own.
func (t text) start(v *Value, i int) int {
	if v.Kind == Mapping {
		if key := v.Keys[i]; strings.Trim(t.before(key), " -") == "" {
			return key.Line - 1
		}
	} else if item := v.Items[i]; item.Line > 0 && itemStart.MatchString(t.before(item)) {
		return item.Line - 1
	}
	return -1
}

func (t text) before(v *Value) string {
	line := []rune(t[v.Line-1])
	return string(line[:min(v.Column-1, len(line))])
}

func (t text) dash(item *Value) string { return itemStart.FindStringSubmatch(t.before(item))[1] }

// isBlock reports whether each item of v begins a line, with no braces round them.
func (t text) isBlock(v *Value) bool {
	for i := range v.Items {
		if t.start(v, i) < 0 {
			return false
		}
	}
	if len(v.Items) == 0 {
		return false
	}
	above := t.trim(t.start(v, 0))
	return above == 0 || !strings.HasSuffix(strings.TrimSpace(strings.TrimSuffix(t[above-1], t.comment(above-1))), "{")
}

// trim moves the end of a value up, over the blank lines and comments that follow it.
func (t text) trim(end int) int {
	for end > 0 && (strings.TrimSpace(t[end-1]) == "" || strings.HasPrefix(strings.TrimSpace(t[end-1]), "#")) {
		end--
	}
	return end
}

// rewrite changes a block, v, whose lines end before the index end.
func (t text) rewrite(v *Value, end int, path []string, value *Value) text {
	if !t.isBlock(v) {
		return text{v.With(path, value).Flow(), ""}
	}
	i, item := v.index(path[0]), v.Get(path[0]).With(path[1:], value)
	if i < 0 && (item == nil || v.Kind == List) {
		return t
	} else if i < 0 {
		return slices.Insert(t, t.trim(end), strings.Repeat(" ", v.Column-1)+path[0]+": "+item.Flow())
	}
	if i+1 < len(v.Items) {
		end = t.start(v, i+1)
	}
	from, end := t.start(v, i), t.trim(end)
	if len(path) > 1 && t.isBlock(v.Items[i]) && len(item.Items) > 0 {
		return t.rewrite(v.Items[i], end, path[1:], value)
	}
	if v.Kind == List {
		return slices.Replace(t, from, end, t.dash(v.Items[i])+item.Flow()+t.comment(from))
	}
	lead := t.before(v.Keys[i])
	if item != nil {
		return slices.Replace(t, from, end, lead+v.Keys[i].Flow()+": "+item.Flow()+t.comment(from))
	}
	if i == 0 && len(v.Keys) > 1 { // the dash goes to the next key
		next := t.start(v, 1)
		t[next] = lead + strings.TrimLeft(t[next], " ")
	}
	return slices.Delete(t, from, end)
}

// comment returns the one that ends a line, with a space before it.
func (t text) comment(line int) string {
	if words := lexer.Tokenize(t[line]); len(words) > 0 && words[len(words)-1].Type == token.CommentType {
		return " #" + words[len(words)-1].Value
	}
	return ""
}
