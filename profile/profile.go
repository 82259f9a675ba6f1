// Package profile applies settings that "gotune tune" has proved, for as long as the conditions of the proof hold.
//
// Write a profile with
//
//	gotune export last --format profile -o gotune.profile.json
//
// and either name it in GOTUNE_PROFILE, for which a blank import is enough,
//
//	import _ "github.com/gotune/gotune/profile"
//
// or pass it to [Load] or [Use]. The variable wins over those, and GOGC, GOMAXPROCS or GOMEMLIMIT in the environment
// wins over the profile's. Importing this package also does all that [github.com/gotune/gotune/auto] does.
//
// # When a profile is not used
//
// A profile is set aside while the Go release, the CPU limit or the memory limit differs from the one that it was
// proved under, and for good once the live heap has outgrown it by half. The program then has the settings that it
// would have without one. So it does if the profile is missing or damaged: nothing here fails or panics.
//
// The reason is logged once, to the logger of [github.com/gotune/gotune.WithLogger] or else to standard error,
// and is among the warnings of [github.com/gotune/gotune.Current].
package profile

import (
	"fmt"
	"os"

	_ "github.com/gotune/gotune/auto"              // what a profile falls back to
	_ "github.com/gotune/gotune/internal/announce" // or auto would warn that nothing reads the variable
	"github.com/gotune/gotune/internal/govern"
	"github.com/gotune/gotune/internal/policy"
	"github.com/gotune/gotune/internal/profilefile"
)

func init() {
	if path := os.Getenv(policy.ProfileVariable); path != "" {
		p, err := profilefile.Read(path)
		request(govern.ProfileRequest{Source: path, Profile: p, FromEnvironment: true}, err)
	}
}

// Load applies the profile in a file, which it reads once, in place of any that was applied before.
// undo withdraws it, and may be called more than once.
func Load(path string) (undo func()) {
	p, err := profilefile.Read(path)
	return request(govern.ProfileRequest{Source: path, Profile: p}, err)
}

// Use is [Load] for a profile's bytes, such as those of a go:embed directive.
func Use(data []byte) (undo func()) {
	p, err := profilefile.Parse(data)
	return request(govern.ProfileRequest{Source: "in the program", Profile: p}, err)
}

// Check returns an error if data is not a sound profile, and changes nothing. It is for a test of an embedded profile,
// and does not compare the conditions with this machine's.
func Check(data []byte) error {
	if _, err := profilefile.Parse(data); err != nil {
		return fmt.Errorf("gotune: bad profile: %w", err)
	}
	return nil
}

func request(r govern.ProfileRequest, readErr error) (undo func()) {
	if readErr != nil {
		r.ReadError = readErr.Error()
	}
	return govern.Process.UseProfile(r)
}
