package ui

import (
	"net/http"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const (
	// cookieName holds the token itself, so that any server takes it and revoking it signs out.
	cookieName     = "tarn_token"
	maxCookieBytes = 4000
)

// authorizationOf prefers the header of a proxy that signs users in.
func authorizationOf(r *http.Request) string {
	if header := r.Header.Get("Authorization"); strings.HasPrefix(strings.ToLower(header), "bearer ") {
		return header
	} else if cookie, err := r.Cookie(cookieName); err == nil {
		return "Bearer " + cookie.Value
	}
	return ""
}

func signedIn(handle func(*visit) (page, error)) func(*visit) (page, error) {
	return func(v *visit) (page, error) {
		identity, err := get[client.Identity](v, "identity")
		if err != nil {
			return page{}, err
		}
		v.Identity = &identity
		return handle(v)
	}
}

func signInPage(next string, problem *client.Error, hadToken bool) page {
	if !hadToken {
		problem = nil
	}
	return page{template: "sign-in", Title: "Sign in", status: http.StatusUnauthorized, Data: struct {
		Next    string
		Problem *client.Error
	}{next, problem}}
}

func signIn(v *visit) (page, error) {
	token, next := v.Field("token"), localAddress(v.Field("next"))
	if len(token) > maxCookieBytes {
		return signInPage(next, problemOf(invalid("this token is too long for a browser to keep")), true), nil
	}
	v.authorization = "Bearer " + token
	if _, err := get[client.Identity](v, "identity"); err != nil {
		return signInPage(next, problemOf(err), true), nil
	}
	v.setCookie(token, 0)
	return page{redirect: next}, nil
}

func signOut(v *visit) (page, error) {
	v.setCookie("", -1)
	return page{redirect: "/"}, nil
}

func (v *visit) setCookie(token string, maxAge int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: cookieName, Value: token, MaxAge: maxAge, Path: "/", HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // a shared link opens signed in
		Secure:   v.isOverTLS(),
	})
}

// isOverTLS also sees TLS that a proxy has ended.
func (v *visit) isOverTLS() bool {
	return v.r.TLS != nil || v.r.Header.Get("X-Forwarded-Proto") == "https" ||
		strings.HasPrefix(v.r.Header.Get("Origin"), "https://")
}

// localAddress keeps a link from leading to another site. It has no room for "..", which a redirect would resolve.
func localAddress(target string) string {
	path, _, _ := strings.Cut(target, "?")
	name, isPage := strings.CutPrefix(path, "/ui/")
	if path == "/" || isPage && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") == "" {
		return target
	}
	return "/"
}
