package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/remote"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
)

// userVariable holds what --user does, out of the sight of ps.
const userVariable = "GOTUNE_METRICS_USER"

// accessFlags holds the credentials for a source of metrics. None of them is stored.
type accessFlags struct {
	tokenFile, user, caFile string
	headers                 []string
}

func (f *accessFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.tokenFile, "token-file", "", "read a bearer token from `FILE` (default $"+remote.TokenVariable+")")
	flags.StringVar(&f.user, "user", "", "sign in as `NAME:PASSWORD` (default $"+userVariable+")")
	flags.StringArrayVar(&f.headers, "header", nil, "send the header `'NAME: VALUE'`; repeatable")
	flags.StringVar(&f.caFile, "cacert", "", "also trust the CA certificates in `FILE`")
	complete(cmd, "user")
	complete(cmd, "header")
}

// open returns the server at address, with the credentials of the flags and the environment.
func (f *accessFlags) open(cmd *cobra.Command, address string) (*remote.Server, error) {
	access, err := f.read()
	if err != nil {
		return nil, hint.Usage(err)
	}
	server, err := remote.New(address, access)
	if err == nil && server.SendsSecretsInClear() {
		printWarnings(cmd, "the credentials go to "+server.Address()+" unencrypted; use https if it has that.")
	}
	return server, hint.Usage(err)
}

func (f *accessFlags) read() (remote.Access, error) {
	const largest = 4 << 20 // a bundle of every public CA is a twentieth of that
	a := remote.Access{Token: os.Getenv(remote.TokenVariable), User: cmp.Or(f.user, os.Getenv(userVariable)), Headers: f.headers}
	if f.tokenFile != "" {
		var err error
		if a.Token, err = textfile.Read(f.tokenFile, largest); err == nil && strings.TrimSpace(a.Token) == "" {
			err = errors.New("the file is empty")
		}
		if err != nil {
			return a, hint.With(fmt.Errorf("cannot read the token: %w", err), "name a file that holds the token alone")
		}
	}
	a.Token = strings.TrimPrefix(strings.TrimSpace(a.Token), "Bearer ")
	if f.caFile != "" {
		text, err := textfile.Read(f.caFile, largest)
		if err != nil {
			return a, hint.With(fmt.Errorf("cannot read the CA's certificates: %w", err), "name a file in PEM, which begins with -----BEGIN CERTIFICATE-----")
		}
		a.CA = append([]byte{}, text...)
	}
	return a, nil
}
