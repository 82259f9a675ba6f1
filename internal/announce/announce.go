// Package announce tells package auto that package profile is linked in, so that auto does not warn
// that nothing reads GOTUNE_PROFILE. Package profile imports it for its side effect. It cannot set
// the flag itself, since it is initialised after auto.
//
// Of the packages whose imports are ready, Go initialises the first by import path. So this one
// runs before govern and all its users, as long as its name sorts before "govern" and it imports
// only what govern imports.
package announce

import "github.com/gotune/gotune/internal/policy"

func init() { policy.ReadsProfiles = true }
