package service

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"os"
	"strconv"
	"sync"

	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// Files are the contents of the files that a service's requests come from.
type Files struct {
	// Body is that of BodyFile, and Targets is nil if there is no TargetsFile.
	Body    string
	Targets *load.Targets

	names fileNames
	// stamps says how each regular file was when it was read. A pipe cannot be read again.
	stamps map[string]os.FileInfo
}

// fileNames is all of a service that decides what its Files hold.
type fileNames struct {
	body, targets string
	reader        load.Reader
}

// lastRead holds the files of the experiment that this process runs. Its checks and its runs
// each get only a plan, which cannot carry them.
var lastRead struct {
	sync.Mutex
	files *Files
}

// ReadFiles returns the files that s names. It reads them only if it has not done so before, or if
// they have changed since, as a set-up command may make them.
func ReadFiles(s *trial.Service) (*Files, error) { return readFiles(s, true) }

// filesOfRun returns the files as the experiment first read them, so that all settings get the same
// requests. Only its own shell lines may change them, as to renew a token before each run.
func filesOfRun(t trial.Target) (*Files, error) { return readFiles(t.Service, runsLines(t)) }

func runsLines(t trial.Target) bool { return t.Prepare+t.Cleanup+t.Build != "" || len(t.Scripts) > 0 }

// hash sums up the methods, URLs and bodies, or returns "" if there are no files. It leaves headers
// out, so that a token can be renewed.
func (f *Files) hash() string {
	if f.names == (fileNames{}) {
		return ""
	}
	sum := sha256.New()
	buffer := bufio.NewWriter(sum) // which takes a string without a copy of it
	add := func(texts ...string) {
		for _, text := range texts {
			_, _ = buffer.WriteString(strconv.Itoa(len(text)) + ":")
			_, _ = buffer.WriteString(text)
		}
	}
	add(f.Body)
	added := map[string]bool{}
	for i := 0; f.Targets != nil && i < f.Targets.Len(); i++ {
		t := f.Targets.At(i)
		add(t.Method, t.URL, t.BodyFile)
		if t.BodyFile == "" || !added[t.BodyFile] {
			add(t.Body)
			added[t.BodyFile] = true
		}
	}
	_ = buffer.Flush() // a hash never fails
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func readFiles(s *trial.Service, mayChange bool) (*Files, error) {
	if s.BodyFile == "" && s.TargetsFile == "" {
		return &Files{}, nil
	}
	reader := load.Reader{Dir: s.BodyDir, FirstEdition: s.Edition == trial.FirstEdition}
	names := fileNames{s.BodyFile, s.TargetsFile, reader}
	lastRead.Lock()
	defer lastRead.Unlock()
	if f := lastRead.files; f != nil && f.names == names && (!mayChange || !f.changed()) {
		return f, nil
	}
	lastRead.files = nil // so as not to hold both
	f := &Files{names: names, stamps: map[string]os.FileInfo{}}
	if err := f.read(); err != nil {
		return nil, err
	}
	lastRead.files = f
	return f, nil
}

func (f *Files) read() (err error) {
	if f.names.body != "" {
		f.stamp(f.names.body)
		body, err := textfile.Bytes(f.names.body, load.MaxBytes)
		if err != nil {
			return fmt.Errorf("cannot read the body: %w", err)
		}
		f.Body = string(body)
	}
	if f.names.targets == "" {
		return nil
	}
	f.stamp(f.names.targets)
	if f.Targets, err = f.names.reader.Read(f.names.targets); err != nil {
		return err
	}
	for _, body := range f.Targets.Bodies {
		f.stamp(body.Path)
	}
	return nil
}

func (f *Files) stamp(path string) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		f.stamps[path] = info
	}
}

func (f *Files) changed() bool {
	for path, was := range f.stamps {
		is, err := os.Stat(path)
		if err != nil || !os.SameFile(is, was) || is.Size() != was.Size() || !is.ModTime().Equal(was.ModTime()) {
			return true
		}
	}
	return false
}
