package ui

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

//go:embed templates
var templateFiles embed.FS

// templates holds each page's, together with the layout and the parts, whose files start with "shared-".
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout").Funcs(functions).ParseFS(templateFiles, "templates/shared-*.html"))
	files, _ := fs.Glob(templateFiles, "templates/*.html") // the pattern is valid
	byName := map[string]*template.Template{}
	for _, file := range files {
		if name := strings.TrimSuffix(path.Base(file), ".html"); !strings.HasPrefix(name, "shared-") {
			byName[name] = template.Must(template.Must(shared.Clone()).ParseFS(templateFiles, file))
		}
	}
	return byName
})

// page is what a handler wants shown.
type page struct {
	template, Title, Section string
	Data                     any
	// next is the token of a listing's next page.
	next   string
	status int
	// Refresh is an address to go on to by itself, and redirect one to go to in place of the page.
	Refresh, redirect string
}

// view is what a template gets.
type view struct {
	page
	*visit
}

// Next returns the address of the listing's next page, or "".
func (w view) Next() string {
	if w.next == "" {
		return ""
	}
	return w.Here("page", w.next)
}

// Path lets a form come back to this page with another revision.
func (v *visit) Path() string { return v.r.URL.Path }

// Kept returns the parameters that stay when the revision changes.
func (v *visit) Kept() url.Values {
	query := v.r.URL.Query()
	for _, name := range []string{"rev", "page", "all", "namespaces"} {
		query.Del(name)
	}
	return query
}

// Refs returns the first branches and tags, to choose from. If they cannot be had, a revision can still be typed.
func (v *visit) Refs() map[string]client.RefPage {
	branches, _ := get[client.RefPage](v, "branches", "limit", pageSize)
	tags, _ := get[client.RefPage](v, "tags", "limit", pageSize)
	return map[string]client.RefPage{"Branches": branches, "Tags": tags}
}

func (v *visit) render(p page) {
	// Back shows a page that the browser has kept without asking for it again, even after signing out.
	v.w.Header().Set("Cache-Control", "no-store")
	if p.redirect != "" {
		http.Redirect(v.w, v.r, p.redirect, http.StatusSeeOther)
		return
	}
	var html bytes.Buffer
	if err := templates()[p.template].ExecuteTemplate(&html, "layout", view{p, v}); err != nil {
		http.Error(v.w, "the page cannot be shown: "+err.Error(), http.StatusInternalServerError)
		return
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(cmp.Or(p.status, http.StatusOK))
	_, _ = html.WriteTo(v.w) // fails only if the browser has gone
}

// maxAddressBytes keeps an address short enough for a browser to send it as the next Referer.
const maxAddressBytes = 3500

// typedFields are the fields that a form fills in from its page's address. A choice between versions is not among
// them: it must be made again, on what the page shows now.
var typedFields = []string{"name", "from", "message", "squash"}

var failureTitles = map[string]string{
	"invalid": "That cannot be done", "too_large": "That is too large", "not_found": "Not found",
	"already_exists": "That exists already", "conflict": "There is a conflict",
	"check_failed": "The checks did not pass", "forbidden": "Not allowed", "overloaded": "The server is busy",
	"unavailable": "The catalog is unavailable", "outcome_unknown": "The outcome is unknown",
	"cancelled": "It was cancelled",
}

func (v *visit) failure(err error) page {
	problem, isChange := problemOf(err), v.r.Method == http.MethodPost
	back := v.returnAddress()
	if problem.Type == "unauthenticated" {
		if !isChange {
			back = v.r.URL.RequestURI()
		}
		return signInPage(back, problem, v.authorization != "")
	}
	title := cmp.Or(failureTitles[problem.Type], "Something went wrong")
	return page{template: "failure", Title: title, status: problem.Code, Data: struct {
		Problem  *client.Error
		IsChange bool
		Back     string
	}{problem, isChange, back}}
}

// returnAddress is the page that the visitor came from, with what they typed into its form.
func (v *visit) returnAddress() string {
	from, err := url.Parse(v.r.Referer())
	if err != nil || from.Host != v.r.Host || strings.HasPrefix(from.Path, "/ui/sign-") {
		return "/"
	}
	if v.r.Method == http.MethodPost {
		var typed []string
		for _, name := range typedFields {
			typed = append(typed, name, v.r.PostForm.Get(name))
		}
		if filled := replaceParameters(from.EscapedPath(), from.Query(), typed); len(filled) <= maxAddressBytes {
			return localAddress(filled)
		}
	}
	return localAddress(from.RequestURI())
}
