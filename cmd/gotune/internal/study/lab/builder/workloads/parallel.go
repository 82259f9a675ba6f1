package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
)

// share has so many workers do the jobs 0 to jobs-1, and returns the first error.
func share(workers, jobs int, do func(job int) error) error {
	var taken int64
	errs := make(chan error)
	for w := 0; w < workers; w++ {
		go func() {
			var err error
			for err == nil {
				job := int(atomic.AddInt64(&taken, 1)) - 1
				if job >= jobs {
					break
				}
				err = do(job)
			}
			errs <- err
		}()
	}
	var first error
	for w := 0; w < workers; w++ {
		if err := <-errs; first == nil {
			first = err
		}
	}
	return first
}

// timeShared times the jobs, shared among so many workers for each thread.
func timeShared(m *meter, perThread, jobs int, do func(job int) error) error {
	m.start()
	defer m.stop(jobs)
	return share(perThread*runtime.GOMAXPROCS(0), jobs, do)
}

// serve has a server echo each request's path, over connections on the loopback interface that are kept alive.
func serve(m *meter, size []int) error {
	const perThread = 4
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "you asked for ", r.URL.Path)
	})}
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // the requests report its failure
	// This transport uses no proxy, whatever the environment says.
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: perThread * runtime.GOMAXPROCS(0)}}
	base := "http://" + listener.Addr().String()
	return timeShared(m, perThread, size[0], func(job int) error {
		path := "/" + strconv.Itoa(job)
		response, err := client.Get(base + path)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err == nil && !bytes.HasSuffix(body, []byte(" "+path)) {
			err = fmt.Errorf("the answer to %s was %q", path, body)
		}
		return err
	})
}

// A folder is a node of the document that transcode works on.
type folder struct {
	Name    string    `json:"name"`
	Size    int64     `json:"size"`
	Weight  float64   `json:"weight"`
	Tags    []string  `json:"tags"`
	Folders []*folder `json:"folders,omitempty"`
}

func newFolder(id, depth int) *folder {
	f := &folder{Name: "folder " + strconv.Itoa(id), Size: int64(id) * 4099, Weight: float64(id) / 7, Tags: strings.Fields(`plain "quoted" größer`)}
	for i := 1; i <= 4 && depth > 0; i++ {
		f.Folders = append(f.Folders, newFolder(4*id+i, depth-1))
	}
	return f
}

// transcode encodes a tree of 1,365 nodes as JSON, and decodes it again.
func transcode(m *meter, size []int) error {
	tree := newFolder(0, 5)
	return timeShared(m, 1, size[0], func(int) error {
		text, err := json.Marshal(tree)
		if err != nil {
			return err
		}
		var back folder
		if err := json.Unmarshal(text, &back); err != nil {
			return err
		}
		if !reflect.DeepEqual(tree, &back) {
			return errors.New("the document changed on its way through JSON")
		}
		return nil
	})
}

// sign has a live heap of almost nothing, so the collector runs after every few MiB of garbage.
func sign(m *meter, size []int) error {
	// Verifying costs more than signing, so only one signature in so many is checked, and that afterwards.
	const checkEvery = 200
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	digest := func(job int) []byte {
		sum := sha256.Sum256([]byte(strconv.Itoa(job)))
		return sum[:]
	}
	kept := make([][]byte, (size[0]+checkEvery-1)/checkEvery)
	err = timeShared(m, 1, size[0], func(job int) error {
		signature, err := ecdsa.SignASN1(rand.Reader, key, digest(job))
		if job%checkEvery == 0 {
			kept[job/checkEvery] = signature
		}
		return err
	})
	for i := 0; i < len(kept) && err == nil; i++ {
		if !ecdsa.VerifyASN1(&key.PublicKey, digest(i*checkEvery), kept[i]) {
			err = fmt.Errorf("signature %d does not verify", i*checkEvery)
		}
	}
	return err
}
