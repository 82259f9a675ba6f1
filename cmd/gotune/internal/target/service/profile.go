package service

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// maxProfile bounds what is read of an answer that may be no profile at all.
const maxProfile = 64 << 20

// fetchProfile asks the server for a CPU profile of the time that it will be under load, as net/http/pprof serves one,
// and writes it to the spec's file. It tries the addresses of the load and of readiness. A server that has none
// leaves no file. The function that it returns waits for the end.
func (s *server) fetchProfile(ctx context.Context) (wait func()) {
	if s.Spec.Profile == "" {
		return func() {}
	}
	length := max(s.Warmup+s.Duration, time.Second).Truncate(time.Second)
	ctx, cancel := context.WithTimeout(ctx, length+s.RequestTimeout)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for _, u := range []*url.URL{s.Endpoint.URL, s.Endpoint.Ready} {
			if u != nil && load.IsHTTP(u) && s.saveProfile(ctx, u, length) == nil {
				return
			}
		}
	}()
	return func() {
		<-done
		cancel()
	}
}

func (s *server) saveProfile(ctx context.Context, base *url.URL, length time.Duration) error {
	u := url.URL{Scheme: base.Scheme, User: base.User, Host: base.Host, Path: "/debug/pprof/profile", RawQuery: fmt.Sprintf("seconds=%.0f", length.Seconds())}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return err
	}
	// A transport by itself uses no proxy, and follows no redirect.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: s.Insecure}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answers %s", response.Status)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxProfile))
	if err != nil {
		return err
	}
	return os.WriteFile(s.Spec.Profile, data, 0o600)
}
