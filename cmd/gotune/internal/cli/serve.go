package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
	"github.com/gotune/gotune/cmd/gotune/internal/view/dashboard"
)

func init() { register(newServe) }

type serveFlags struct{ addr, tokenFile, cert, key string }

func newServe() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Show the stored experiments in a browser, live, and take uploads",
		Long: `Serve shows every experiment in the store as its runs arrive, compares two side
by side, answers a JSON API under /api/v1, and takes what 'tune --server' sends.
It never runs a command.

Reading and uploading need a token. On loopback serve makes one, keeps it beside
the store, and prints a link that signs in. On any other address give it one in
GOTUNE_TOKEN or --token-file. A request's body is at most 8 MiB.`,
		Example: `  gotune serve

  # For a team
  openssl rand -hex 24 > token
  gotune serve --addr :7788 --token-file token --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.serve(cmd) },
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&f.addr, "addr", "127.0.0.1:7788", "listen on `HOST:PORT`; port 0 takes a free one")
	cmd.Flags().StringVar(&f.tokenFile, "token-file", "", "read the token from `FILE` (default $GOTUNE_TOKEN, or else the store's own)")
	cmd.Flags().StringVar(&f.cert, "tls-cert", "", "serve HTTPS with the certificate in `FILE`")
	cmd.Flags().StringVar(&f.key, "tls-key", "", "the certificate's private key, in `FILE`")
	complete(cmd, "addr")
	return cmd
}

func (f serveFlags) serve(cmd *cobra.Command) error {
	token, tokenErr := f.token()
	config, tlsErr := f.tls()
	addr, addrErr := f.address(token)
	if err := cmp.Or(tokenErr, tlsErr, addrErr); err != nil {
		return hint.Usage(err)
	}
	return withStore(func(s *store.Store) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		listener, err := net.ListenTCP("tcp", addr)
		if err != nil {
			return hint.With(err, "choose another address with --addr; port 0 takes a free one")
		}
		defer listener.Close()
		ownToken := token == ""
		if ownToken {
			if token, err = s.Token(); err != nil {
				return err
			}
			withdraw, err := s.RegisterServer(listener.Addr().(*net.TCPAddr).AddrPort())
			if err != nil {
				return err
			}
			defer withdraw()
		}
		logger := log.New(cmd.ErrOrStderr(), "gotune: ", log.LstdFlags)
		server := &http.Server{
			Handler: dashboard.New(s, token, logger), TLSConfig: config, ErrorLog: logger, MaxHeaderBytes: 64 << 10,
			ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
		}
		scheme, start := "http", func() error { return server.Serve(listener) }
		if config != nil {
			scheme, start = "https", func() error { return server.ServeTLS(listener, "", "") }
		} else if !addr.IP.IsLoopback() {
			printWarnings(cmd, "the token and the experiments cross the network unencrypted; add --tls-cert and --tls-key, or put a TLS proxy in front.")
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Serving %s until interrupted%s.\n", s.Path(), when(s.ReadOnly(), ", read-only and as it is now"))
		if ownToken {
			fmt.Fprintf(cmd.ErrOrStderr(), "Sign in with %s://%s%s\n", scheme, listener.Addr(), dashboard.SignInPath(token))
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s://%s\n", scheme, listener.Addr())
		failed := make(chan error, 1)
		go func() { failed <- start() }()
		select {
		case err := <-failed:
			return err
		case <-ctx.Done():
		}
		// An upload that is cut off is sent again, so there is little to wait for.
		last, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if server.Shutdown(last) != nil {
			return server.Close()
		}
		return nil
	})
}

// token returns the one that the user has given, if any.
func (f serveFlags) token() (string, error) {
	const advice = "make one with: openssl rand -hex 24"
	token := os.Getenv(upload.TokenVariable)
	if f.tokenFile != "" {
		data, err := os.ReadFile(f.tokenFile)
		if err != nil {
			return "", hint.With(fmt.Errorf("cannot read the token: %w", err), advice)
		}
		token = strings.TrimPrefix(string(data), "\ufeff")
	} else if token == "" {
		return "", nil
	}
	token = strings.TrimSpace(token)
	if !store.IsToken(token) {
		return "", hint.With(fmt.Errorf("a token is at least %d ASCII characters, with no spaces", store.MinTokenLength), advice)
	}
	return token, nil
}

// tls returns nil for plain HTTP.
func (f serveFlags) tls() (*tls.Config, error) {
	if f.cert == "" && f.key == "" {
		return nil, nil
	}
	if f.cert == "" || f.key == "" {
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	pair, err := tls.LoadX509KeyPair(f.cert, f.key)
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot use the certificate: %w", err), "give the certificate chain and its key, both in PEM")
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
}

// address resolves the flag once, so that the address which is checked is the one that is listened on.
func (f serveFlags) address(token string) (*net.TCPAddr, error) {
	addr, err := net.ResolveTCPAddr("tcp", f.addr)
	if err != nil {
		return nil, hint.With(fmt.Errorf("--addr: %w", err), "write it like 127.0.0.1:7788")
	}
	if token == "" && !addr.IP.IsLoopback() {
		return nil, hint.With(fmt.Errorf("other machines can reach %q, so it needs a token", f.addr),
			"put one in %s or --token-file, or stay on this machine with --addr 127.0.0.1:%d", upload.TokenVariable, addr.Port)
	}
	return addr, nil
}
