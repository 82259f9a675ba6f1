package store

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
)

func TestOnlyAFullDiskAsksForRoom(t *testing.T) {
	s := open(t, t.TempDir())
	for cause, want := range map[syscall.Errno]string{
		syscall.ENOSPC: "make room", syscall.EDQUOT: "your quota", syscall.EFBIG: "ulimit -f", syscall.EMFILE: "ulimit -n",
		syscall.ESTALE: "mount it again", syscall.EIO: "is failing", syscall.EROFS: "can write to",
	} {
		step := s.nextStep(&fs.PathError{Err: cause})
		if !strings.Contains(step, want) || strings.Contains(step, "make room") != (cause == syscall.ENOSPC) {
			t.Errorf("%v: %s", cause, step)
		}
	}
}

func TestIOErrorOnADiskWithRoom(t *testing.T) {
	mounted(t, nfs)
	s := open(t, t.TempDir())
	c := claim(t, s, sample.ID)
	check(t, os.Mkdir(s.Path()+journalSuffix, 0o700)) // reading it fails
	err := c.Save(sample.Improved())
	says(t, err, "check the file itself")
	if text := fmt.Sprint(err, hint.Steps(err)); strings.Contains(text, "make room") {
		t.Error(text)
	}
}
