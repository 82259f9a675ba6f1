package dashboard

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/view/page"
)

const (
	// sessionLength is how long a browser stays signed in.
	sessionLength = 30 * 24 * time.Hour
	maxFormBytes  = 16 << 10
)

// guard lets through only the requests that may see the store.
func (s *server) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", page.Policy())
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		switch {
		case origins.Check(r) != nil:
			s.fail(w, r, statusError{http.StatusForbidden, errors.New("another site may not send anything here")})
		case r.URL.Path == "/healthz":
			_, _ = w.Write([]byte("ok\n")) // fails only if the client has gone
		case (r.Method == http.MethodGet || r.Method == http.MethodPost) && r.URL.Path == "/signin":
			s.signIn(w, r)
		case r.Method == http.MethodPost && r.URL.Path == "/signout":
			s.setCookie(w, r, "", -1)
			http.Redirect(w, r, "/", http.StatusSeeOther)
		case s.hasBearerToken(r) || (r.Method == http.MethodGet || r.Method == http.MethodHead) && s.signedIn(r):
			next.ServeHTTP(w, r)
		default:
			s.askForToken(w, r, r.URL.RequestURI(), false)
		}
	})
}

// sign returns the HMAC of text under the token. HMACs have one length, so comparing them takes constant time.
func (s *server) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(s.token))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func (s *server) isToken(guess string) bool {
	return s.token != "" && hmac.Equal([]byte(s.sign(strings.TrimSpace(guess))), []byte(s.sign(s.token)))
}

func (s *server) hasBearerToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && s.isToken(token)
}

// signedIn reports whether the request has a cookie that is ours and has not expired. The cookie is good only for
// reading, and does not reveal the token.
func (s *server) signedIn(r *http.Request) bool {
	cookie, err := r.Cookie(s.cookieName())
	if err != nil || s.token == "" {
		return false
	}
	until, signature, _ := strings.Cut(cookie.Value, ".")
	seconds, err := strconv.ParseInt(until, 10, 64)
	return err == nil && time.Now().Unix() < seconds && hmac.Equal([]byte(signature), []byte(s.sign("session "+until)))
}

// SignInPath returns the path of a link that signs a browser in. It redirects, so the token leaves the address bar.
func SignInPath(token string) string { return "/signin?token=" + url.QueryEscape(token) }

func (s *server) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	next := r.PostFormValue("next")
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.ContainsFunc(next, func(c rune) bool { return c == '\\' || c <= ' ' }) {
		next = "/" // anything else could lead to another site
	}
	if !s.isToken(r.FormValue("token")) {
		s.askForToken(w, r, next, true)
		return
	}
	until := strconv.FormatInt(time.Now().Add(sessionLength).Unix(), 10)
	s.setCookie(w, r, until+"."+s.sign("session "+until), int(sessionLength.Seconds()))
	http.Redirect(w, r, next, http.StatusSeeOther)
}

// cookieName differs from token to token. A browser sends the same cookies to every port of a host, so two servers
// on one machine would otherwise sign each other out.
func (s *server) cookieName() string { return "gotune-" + s.sign("cookie")[:8] }

func (s *server) setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	scheme, _, _ := strings.Cut(r.Header.Get("X-Forwarded-Proto"), ",") // each proxy of a chain may add its own
	http.SetCookie(w, &http.Cookie{
		Name: s.cookieName(), Value: value, Path: "/", MaxAge: seconds, HttpOnly: true,
		// Lax lets a link from a pull request open its report.
		SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || strings.EqualFold(strings.TrimSpace(scheme), "https"),
	})
}

func (s *server) askForToken(w http.ResponseWriter, r *http.Request, next string, wrong bool) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="gotune"`)
	if isAPI(r) {
		s.fail(w, r, statusError{http.StatusUnauthorized, errors.New("the token is missing or wrong")})
		return
	}
	setType(w, "text/html")
	w.WriteHeader(http.StatusUnauthorized)
	_ = page.SignIn(w, next, wrong) // fails only if the client has gone
}
