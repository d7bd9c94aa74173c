package control

import (
	"bytes"
	"embed"
	"io/fs"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir/internal/store"
)

//go:embed console/*.html console/*.css console/*.svg console/*.js console/pages
var consoleFiles embed.FS

// contentPolicy lets a page run only the console's own files, and reach only its own server.
// With trusted types required and none allowed, no string can become markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func restrictBrowsers(header http.Header) {
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
}

// serveAsset answers with a file of the console. They hold no data, so anyone may have them.
func serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	content, err := fs.ReadFile(consoleFiles, "console/"+name)
	if err != nil {
		WriteProblem(w, http.StatusNotFound, "the console has no such file")
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", strconv.Quote(store.Checksum(content)[:16]))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
