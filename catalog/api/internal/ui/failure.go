package ui

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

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
