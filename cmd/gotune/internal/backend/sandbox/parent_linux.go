//go:build !portable

package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gotune/gotune/internal/cgroup"
)

var (
	errShared       = errors.New("cgroup v2 allows no limits below a cgroup that other processes share")
	errNoController = errors.New("the controller is not handed down")
)

// A parentCgroup is the cgroup, in each hierarchy, below which the cgroups of runs are made. Its
// exported fields are all that it takes to undo the changes, so that a supervisor can do that when
// gotune has been killed.
type parentCgroup struct {
	// Prefix begins the name of every cgroup made here, and Parents are the directories that may
	// hold one.
	Prefix  string
	Parents []string

	// Unified is the v2 directory, Enabled the controllers that were switched on in it, and Earlier
	// the children that it had before that.
	Unified          string
	Enabled, Earlier []string
	// Leaf is the child of Unified to which its processes were moved: cgroup v2 allows
	// processes only in the leaves of a tree with controllers.
	Leaf string

	layout cgroup.Layout
	// owner is the process that, with its descendants, may be moved to the Leaf.
	owner    int
	leafLock *os.File
	// threaded allows threaded groups, beside processes that cannot be moved.
	threaded bool
	made     int
}

// The process ID in a name is for people. It cannot tell whether the owner lives, since IDs are
// reused and differ between containers; a lock on the directory does.
var ourName = regexp.MustCompile(`^gotune-\d+-[a-z2-7]{6}-(\d+|self)$`)

func newPrefix() string {
	return fmt.Sprintf("gotune-%d-%.6s", os.Getpid(), strings.ToLower(rand.Text()))
}

func newParentCgroup(layout cgroup.Layout, owner int) *parentCgroup {
	s := &parentCgroup{Prefix: newPrefix(), layout: layout, owner: owner}
	for _, l := range []cgroup.Location{layout.CPU, layout.Memory} {
		if l.Dir != "" && !slices.Contains(s.Parents, l.Dir) {
			s.Parents = append(s.Parents, l.Dir)
		}
		if l.Version == 2 {
			s.Unified = l.Dir
		}
	}
	return s
}

// removeAbandoned removes the groups whose owners are gone, with any process still in them.
func (s *parentCgroup) removeAbandoned() {
	for _, parent := range s.Parents {
		if unix.Access(parent, unix.W_OK) != nil {
			continue
		}
		for _, name := range children(parent) {
			if !ourName.MatchString(name) {
				continue
			}
			dir := filepath.Join(parent, name)
			if lock, err := lockDir(dir, unix.LOCK_NB); err == nil {
				wasThreaded := slices.Equal(readWords(dir, "cgroup.type"), []string{"threaded"})
				if removeCgroup(dir) == nil && wasThreaded { // if it stays, the next call tries again
					s.Enabled = []string{"cpu"} // which its owner never got to switch off
				}
				lock.Close()
			}
		}
	}
}

// enable hands v2 controllers down to the groups.
func (s *parentCgroup) enable(controllers []string) error {
	for _, name := range controllers {
		if slices.Contains(readWords(s.Unified, "cgroup.subtree_control"), name) {
			continue
		}
		if !slices.Contains(readWords(s.Unified, "cgroup.controllers"), name) {
			return fmt.Errorf("%s has no %s: %w", s.Unified, name, errNoController)
		}
		if err := s.moveToLeaf(); err != nil {
			return err
		}
		if s.Enabled == nil {
			s.Earlier = children(s.Unified)
		}
		if err := writeFile(s.Unified, "cgroup.subtree_control", "+"+name); err != nil {
			return err
		}
		s.Enabled = append(s.Enabled, name)
	}
	return nil
}

// moveToLeaf empties the v2 cgroup, as it must be to hand controllers down unless it is the root.
// Only the owner and its descendants are ever moved, and only further down.
func (s *parentCgroup) moveToLeaf() error {
	if isRoot := readWords(s.Unified, "cgroup.type") == nil; isRoot || s.threaded {
		return nil
	}
	family := append((&tree{root: s.owner}).list(), s.owner)
	pids := readWords(s.Unified, "cgroup.procs")
	for _, word := range pids {
		if pid, _ := strconv.Atoi(word); !slices.Contains(family, pid) {
			return fmt.Errorf("%s: %w", s.Unified, errShared)
		}
	}
	if s.Leaf == "" {
		dir := filepath.Join(s.Unified, s.Prefix+"-self")
		lock, err := makeCgroup(dir)
		if err != nil {
			return err
		}
		s.Leaf, s.leafLock = dir, lock
	}
	return move(pids, s.Leaf)
}

func move(pids []string, dir string) error {
	for _, pid := range pids {
		if err := writeFile(dir, "cgroup.procs", pid); err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}

// release removes all that was made here, and puts back what was changed.
func (s *parentCgroup) release() error {
	var errs []error
	for _, parent := range s.Parents {
		for _, name := range children(parent) {
			if dir := filepath.Join(parent, name); strings.HasPrefix(name, s.Prefix+"-") && dir != s.Leaf {
				errs = append(errs, removeCgroup(dir))
			}
		}
	}
	// A cgroup that somebody else has made since may rely on the controllers. They stay on then.
	newcomer := func(name string) bool {
		if ourName.MatchString(name) {
			return !strings.HasPrefix(name, s.Prefix+"-")
		}
		return !slices.Contains(s.Earlier, name)
	}
	if len(s.Enabled) > 0 && !slices.ContainsFunc(children(s.Unified), newcomer) {
		errs = append(errs, writeFile(s.Unified, "cgroup.subtree_control",
			"-"+strings.Join(s.Enabled, " -")))
		s.Enabled = nil
	}
	if s.Leaf != "" && s.Enabled == nil {
		errs = append(errs, move(readWords(s.Leaf, "cgroup.procs"), s.Unified), os.Remove(s.Leaf))
		s.leafLock.Close() // nil in a supervisor, which Close allows
		s.Leaf = ""
	}
	return errors.Join(errs...)
}
