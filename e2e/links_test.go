package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode   = regexp.MustCompile("(?ms)^```.*?^```")
	inlineCode   = regexp.MustCompile("`[^`\n]*`")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
)

func TestTheManualsLinksResolve(t *testing.T) {
	t.Parallel()
	for _, page := range manualPages(t) {
		text := inlineCode.ReplaceAllString(prose(t, page), "")
		for _, link := range markdownLink.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(link[1], "://") && !resolves(t, page, link[1]) {
				t.Errorf("%s: the link to %s leads nowhere", page, link[1])
			}
		}
	}
}

func manualPages(t *testing.T) []string {
	t.Helper()
	pages, _ := filepath.Glob("../*.md") // the pattern is valid
	for _, folder := range []string{"../docs", "../examples"} {
		err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) == ".md" {
				pages = append(pages, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return pages
}

// prose returns a page without its blocks of code.
func prose(t *testing.T, page string) string {
	t.Helper()
	return fencedCode.ReplaceAllString(mustRead(t, page), "")
}

// resolves reports whether a link leads to a file and, if it has an anchor, to a heading there.
func resolves(t *testing.T, page, link string) bool {
	t.Helper()
	path, anchor, _ := strings.Cut(link, "#")
	target := page
	if path != "" {
		target = filepath.Join(filepath.Dir(page), path)
	}
	if _, err := os.Stat(target); err != nil {
		return false
	}
	return anchor == "" || slices.Contains(anchors(t, target), anchor)
}

// anchors returns those that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) (all []string) {
	t.Helper()
	for _, title := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(title[1]), "")
		all = append(all, strings.ReplaceAll(words, " ", "-"))
	}
	return all
}
