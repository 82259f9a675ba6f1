package docs

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"
)

var gitIdentity = []string{"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com"}

// repository makes a desk into one that has the revisions which the manual names.
const repository = `[ -d .git ] && exit
	git init -q -b main; printf '/*\n!/go.mod\n!/main.go\n!/parser\n' >.git/info/exclude
	git add -A; git commit -qm first; git tag v1.4.0; git tag v1.5.0; git update-ref refs/remotes/origin/main HEAD`

// comparison makes a desk into a repository, and runs a comparison there in its short form.
func (s shim) comparison(cmd *cobra.Command, args []string) error {
	git := exec.Command("sh", "-ec", repository)
	git.Env = append(os.Environ(), gitIdentity...)
	if out, err := git.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	err := s.experiment(cmd, args)
	if exit := new(exec.ExitError); errors.As(err, &exit) && exit.ExitCode() == 3 {
		return nil // noise may close a gate
	}
	return err
}
