// Package announce tells the blank import that package profile is linked, and will read GOTUNE_PROFILE. That package
// cannot say so itself, since it is initialised after the blank import.
//
// Of the packages whose imports are ready, Go initialises the first by import path. So this one precedes govern, and
// all that uses it, as long as its name sorts before govern's and it imports only what govern does.
package announce

import "github.com/gotune/gotune/internal/policy"

func init() { policy.ReadsProfiles = true }
