//go:build unix

package upload

import (
	"net/http"
	"net/netip"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

func TestTheStoresTokenGoesOnlyToItsOwnServer(t *testing.T) {
	s, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	own, err := s.Token()
	if err != nil {
		t.Fatal(err)
	}
	unregister, err := s.RegisterServer(netip.MustParseAddrPort("127.0.0.1:7788"))
	if err != nil {
		t.Fatal(err)
	}
	// The requests are made ready, and never sent.
	expect := func(url, want string) {
		t.Helper()
		req, _ := http.NewRequest(http.MethodPut, url, nil)
		(&Client{token: "given"}).authorize(req, s)
		if got := req.URL.Host + " " + req.Header.Get("Authorization"); got != want {
			t.Errorf("%s: got %s, want %s", url, got, want)
		}
	}
	expect("http://127.0.0.1:7788", "127.0.0.1:7788 Bearer "+own)
	expect("http://localhost:7788", "127.0.0.1:7788 Bearer "+own)
	expect("https://localhost:7788", "localhost:7788 Bearer "+own) // the certificate is for that name
	// Across a network the token is never sent unasked, even to this store's server. The address is one for examples.
	unregisterRemote, err := s.RegisterServer(netip.MustParseAddrPort("192.0.2.1:7788"))
	if err != nil {
		t.Fatal(err)
	}
	defer unregisterRemote()
	for _, host := range []string{"192.0.2.1:7788", "127.0.0.1:7789", "127.0.0.2:7788", "[::1]:7788", "localhost.example.com:7788", "example.com"} {
		expect("http://"+host, host+" Bearer given")
	}
	unregister()
	expect("http://127.0.0.1:7788", "127.0.0.1:7788 Bearer given")
}
