package store

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
)

func replace[T any](t *testing.T, variable *T, value T) {
	was := *variable
	*variable = value
	t.Cleanup(func() { *variable = was })
}

// mounted puts every store that is opened from now on on the mount that ends a line of mountinfo so.
func mounted(t *testing.T, tail string) {
	mountinfo := "20 1 0:5 / / rw - ext4 /dev/a rw\n21 20 0:53 / /home\\040dirs rw shared:7 - " + tail + "\n"
	replace(t, &fileSystemOf, func(string) fileSystem { return findMount(mountinfo, "0:53") })
}

const nfs = "nfs4 server:/home rw,vers=4.2,hard,local_lock=none"

func journal(t *testing.T, s *Store) (text string) {
	t.Helper()
	check(t, s.writer.QueryRow("SELECT journal_mode || ' ' || synchronous FROM pragma_journal_mode, pragma_synchronous").Scan(&text))
	return text
}

// crashed returns a folder with the files of a store as they are now.
func crashed(t *testing.T, s *Store, suffix string) string {
	dir := t.TempDir()
	path := filepath.Join(dir, File)
	check(t, errors.Join(copyFile(path, s.Path()), copyFile(path+suffix, s.Path()+suffix)))
	return dir
}

func TestJournalSuitsTheFileSystem(t *testing.T) {
	for tail, want := range map[string]string{
		"ext4 /dev/b rw": "wal 1", "tmpfs  rw": "wal 1",
		nfs: "delete 2", "cifs //server/a b rw,vers=3.1.1": "delete 2", "virtiofs home rw": "delete 2", "fuse.glusterfs a:/b rw": "delete 2",
	} {
		mounted(t, tail)
		s := open(t, t.TempDir())
		keep(t, s, sample.Improved())
		if got := journal(t, s); got != want {
			t.Errorf("%s: got %s, want %s", tail, got, want)
		}
	}
}

func TestMountOfARealPath(t *testing.T) {
	if got := mountOf("/proc/self/stat"); runtime.GOOS == "linux" && got.kind != "proc" {
		t.Errorf("got %+v", got)
	}
}

func TestLogIsFoldedInOnANetwork(t *testing.T) {
	mounted(t, "ext4 /dev/b rw")
	local := open(t, t.TempDir())
	keep(t, local, sample.Improved())
	dir := crashed(t, local, walSuffix) // the experiment is in the log alone
	// Shared memory cannot be had, so any use of it fails.
	check(t, os.Symlink("missing/index", filepath.Join(dir, File+shmSuffix)))
	mounted(t, nfs)
	holds(t, open(t, dir), sample.Improved())

	mounted(t, "ext4 /dev/b rw") // as the file server sees it
	if got := journal(t, open(t, dir)); got != "delete 2" {
		t.Errorf("got %s", got)
	}
}

func TestLogInUseIsLeftAlone(t *testing.T) {
	mounted(t, "ext4 /dev/b rw")
	older := open(t, t.TempDir())
	mounted(t, nfs)
	replace(t, &busyTimeout, 0)
	_, err := Open(older.dir)
	says(t, err, "another process holds", "older gotune")
	keep(t, older, sample.Improved())
	check(t, older.Close())
	holds(t, open(t, older.dir), sample.Improved())
}

func TestStoreWithoutSharedLocksIsOnlyRead(t *testing.T) {
	mounted(t, "ext4 /dev/b rw")
	local := open(t, t.TempDir())
	keep(t, local, sample.Improved())
	for tail, why := range map[string]string{
		"nfs a:/b rw,vers=3,nolock": "nolock", "nfs a:/b rw,local_lock=flock": "local_lock=flock",
		"cifs //a/b rw,nobrl": "nobrl", "fuse.sshfs a:/b rw": "sshfs",
	} {
		mounted(t, tail)
		s := open(t, crashed(t, local, walSuffix))
		holds(t, s, sample.Improved())
		says(t, s.Remove(sample.ID), why, "GOTUNE_HOME", "local disk")
		_, err := open(t, t.TempDir()).New()
		says(t, err, why, "GOTUNE_HOME")
	}
}

func TestReadOnlyCopyUndoesHalfACommit(t *testing.T) {
	mounted(t, nfs)
	s := open(t, t.TempDir())
	keep(t, s, sample.Sized(200, 8))
	// With so small a cache, changes reach the database before their commit.
	_, err := s.writer.Exec("PRAGMA cache_size = 1; BEGIN; UPDATE runs SET run = '{}'")
	check(t, err)
	dir := crashed(t, s, journalSuffix)
	check(t, os.Chmod(filepath.Join(dir, File), 0o400))
	holds(t, open(t, dir), sample.Sized(200, 8))
}

func TestTokenStaysOnItsMachine(t *testing.T) {
	mounted(t, nfs)
	s, addr := open(t, t.TempDir()), netip.MustParseAddrPort("127.0.0.1:8080")
	_, err := s.Token()
	check(t, err)
	unregister, err := s.RegisterServer(addr)
	check(t, err)
	defer unregister()
	_, here := s.TokenFor(addr)
	replace(t, &hostname, func() (string, error) { return "another machine", nil })
	if _, there := s.TokenFor(addr); !here || there {
		t.Errorf("found here: %v; on another machine: %v", here, there)
	}
}

func TestReleaseWhileNFSKeepsTheLockFile(t *testing.T) {
	s := open(t, t.TempDir())
	c := claim(t, s, sample.ID)
	kept := filepath.Join(s.workDir(c.id), ".nfs0001")
	check(t, errors.Join(os.Link(c.lock.Name(), kept), os.Mkdir(c.Dir(), 0o700), c.Release()))
	// NFS refuses to remove that name, and does so itself when the file is closed.
	if left, _ := filepath.Glob(filepath.Join(s.workDir(c.id), "*")); len(left) != 1 || left[0] != kept {
		t.Errorf("left %v", left)
	}
}
