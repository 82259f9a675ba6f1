package dashboard_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/dashboard"
)

const (
	token  = "0123456789abcdef-for-tests"
	bearer = "Authorization: Bearer " + token
	form   = "Content-Type: application/x-www-form-urlencoded"
)

var private = []string{"/", "/e/last", "/compare?id=last&id=last", "/api/v1/projects", "/api/v1/experiments", one, one + "/runs", one + "/export/json"}

func TestAnEmptyTokenLetsNobodyIn(t *testing.T) {
	s := newSite(t, "")
	for _, path := range private {
		s.want(401, "GET "+path, "", "Authorization: Bearer ")
	}
	s.want(401, "GET /signin?token=", "")
}

func TestTheLinkSignsIn(t *testing.T) {
	s := newSite(t, token)
	s.want(401, "GET "+dashboard.SignInPath(token+"x"), "")
	w := s.want(303, "GET "+dashboard.SignInPath(token), "")
	if to := w.Header().Get("Location"); to != "/" {
		t.Errorf("it leads to %s", to)
	}
	cookie, _, _ := strings.Cut(w.Header().Get("Set-Cookie"), ";")
	s.want(200, "GET /", "", "Cookie: "+cookie)
	other := newSite(t, token+"2").want(303, "GET "+dashboard.SignInPath(token+"2"), "").Header().Get("Set-Cookie")
	if name, _, _ := strings.Cut(cookie, "="); strings.HasPrefix(other, name+"=") {
		t.Errorf("a second server replaces the cookie %s", name)
	}
}

func TestOtherSitesCannotSend(t *testing.T) {
	s := newUserSite(t)
	for _, header := range []string{"Origin: https://example.com", "Origin: http://127.0.0.1:8080", "Sec-Fetch-Site: cross-site"} {
		if w := s.want(403, "PUT "+one, body(t, sample.Improved()), header); w.Header().Get("Access-Control-Allow-Origin") != "" {
			t.Error("another site may read the answer")
		}
	}
	s.want(404, "GET "+one, "")
}

func TestTokenIsNeededForEverything(t *testing.T) {
	s := newSite(t, token)
	s.put(sample.Improved(), bearer)
	for _, path := range private {
		s.want(200, "GET "+path, "", bearer, "Host: gotune.example.com")
		for _, wrong := range []string{"Accept: */*", "Authorization: Bearer ", bearer + "x", bearer[:len(bearer)-1], "Authorization: Basic " + token, "Cookie: gotune=" + token} {
			if w := s.want(401, "GET "+path, "", wrong); strings.Contains(w.Body.String(), "indexer") || w.Header().Get("Etag") != "" {
				t.Errorf("%s leaks with %s", path, wrong)
			}
		}
	}
	s.want(401, "GET /e/ffff", "")
	s.want(401, "PUT "+one, body(t, sample.Improved()))
	s.want(200, "GET /healthz", "")
}

func TestSigningIn(t *testing.T) {
	s := newSite(t, token)
	if w := s.want(401, "POST /signin", "token=wrong", form); w.Header().Get("Set-Cookie") != "" {
		t.Error("a wrong token got a cookie")
	}
	for next, want := range map[string]string{"/e/3fa9?x=1": "/e/3fa9?x=1", "//example.com": "/", `/\example.com`: "/", "/\t/example.com": "/", "https://example.com": "/", "": "/"} {
		if got := s.want(303, "POST /signin", "token="+token+"&next="+url.QueryEscape(next), form).Header().Get("Location"); got != want {
			t.Errorf("%q leads to %q", next, got)
		}
	}
	set := s.want(303, "POST /signin", "token="+token, form, "X-Forwarded-Proto: https, http").Header().Get("Set-Cookie")
	if !strings.Contains(set, "HttpOnly; Secure; SameSite=Lax") || strings.Contains(set, token) {
		t.Errorf("the cookie is %s", set)
	}
	cookie, _, _ := strings.Cut("Cookie: "+set, ";")
	s.want(200, "GET /", "", cookie)
	s.want(401, "PUT "+one, body(t, sample.Improved()), cookie)
	s.want(401, "GET /", "", strings.Replace(cookie, "=", "=9", 1)) // made to last longer
	newSite(t, token+"-renewed").want(401, "GET /", "", cookie)
	if set := s.want(303, "POST /signout", "", cookie).Header().Get("Set-Cookie"); !strings.Contains(set, "Max-Age=0") {
		t.Errorf("signing out sets %s", set)
	}
}

// sessionCookie makes the header that a browser would send, had it signed in with that token.
func sessionCookie(token string, expiry time.Time) string {
	sign := func(text string) string {
		mac := hmac.New(sha256.New, []byte(token))
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil))
	}
	until := strconv.FormatInt(expiry.Unix(), 10)
	return "Cookie: gotune-" + sign("cookie")[:8] + "=" + until + "." + sign("session "+until)
}

func TestASessionNeedsATokenAndExpires(t *testing.T) {
	tomorrow, yesterday := time.Now().AddDate(0, 0, 1), time.Now().AddDate(0, 0, -1)
	s := newSite(t, token)
	s.want(200, "GET /", "", sessionCookie(token, tomorrow))
	s.want(401, "GET /", "", sessionCookie(token, yesterday))
	newSite(t, "").want(401, "GET /", "", sessionCookie("", tomorrow))
}

func TestSigningInAndOutHasLimits(t *testing.T) {
	const symbols = "0123456789abcdef&+#%="
	s := newSite(t, symbols)
	for scheme, secure := range map[string]bool{"http": false, "https": true} {
		set := s.want(303, "GET "+scheme+"://127.0.0.1:7788"+dashboard.SignInPath(symbols), "").Header().Get("Set-Cookie")
		if strings.Contains(set, "; Secure") != secure {
			t.Errorf("over %s the cookie is %s", scheme, set)
		}
	}
	fields := "token=" + url.QueryEscape(symbols) + "&next=/"
	s.want(303, "POST /signin", fields, form)
	s.want(401, "POST /signin", fields+strings.Repeat("a", 1<<20), form)
	// Any page could have a browser fetch this address.
	if set := s.call("GET /signout", "").Header().Get("Set-Cookie"); set != "" {
		t.Errorf("a GET signs out: %s", set)
	}
}

func TestEveryAnswerHasTheSecurityHeaders(t *testing.T) {
	s := newSite(t, token)
	for _, w := range []*httptest.ResponseRecorder{
		s.want(200, "GET /", "", bearer), s.want(404, "GET "+one, "", bearer), s.want(401, "GET /", ""),
	} {
		for name, want := range map[string]string{
			"Cache-Control":                `^no-store$`,
			"Referrer-Policy":              `^same-origin$`,
			"Cross-Origin-Resource-Policy": `^same-origin$`,
			"X-Content-Type-Options":       `^nosniff$`,
			"Content-Security-Policy": `^default-src 'none'; base-uri 'none'; img-src data:; style-src 'sha256-[^' ]+'; ` +
				`script-src 'sha256-[^' ]+'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'$`,
		} {
			if got := w.Header().Get(name); !regexp.MustCompile(want).MatchString(got) {
				t.Errorf("status %d has %s: %s", w.Code, name, got)
			}
		}
	}
}
