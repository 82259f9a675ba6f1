package main

import (
	"io/fs"
	"log"
	"os"
	"path"
	"strconv"

	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/govern"
)

// posingLimit shows gotune the budget as the limit of the service's own cgroup, so that it pays for reading memory.stat
// as it would in a container. No cgroup is changed.
type posingLimit struct {
	fs.FS
	limitFile, statFile string
	bytes               int64
}

func poseAsLimit(bytes int64) {
	layout, _ := cgroup.Locate(cgroup.Host(), cgroup.Self)
	dir, name := path.Join(".", layout.Memory.Dir), "memory.max"
	if layout.Memory.Version == 1 {
		name = "memory.limit_in_bytes"
	}
	posing := posingLimit{cgroup.Host(), path.Join(dir, name), path.Join(dir, "memory.stat"), bytes}
	if _, err := fs.Stat(posing.FS, posing.statFile); err != nil {
		log.Print("there is no memory cgroup, so the controller's cost leaves out memory.stat")
		return
	}
	govern.Process.FS = posing
}

func (p posingLimit) ReadFile(name string) ([]byte, error) {
	data, err := fs.ReadFile(p.FS, name)
	if name == p.limitFile {
		return strconv.AppendInt(data[:0], p.bytes, 10), nil
	}
	return data, err
}

func (p posingLimit) Open(name string) (fs.File, error) {
	f, err := p.FS.Open(name)
	if file, ok := f.(*os.File); ok && name == p.statFile {
		return zeroed{file}, nil
	}
	return f, err
}

// zeroed is a memory.stat whose counts are all zero, since the cgroup also holds processes that are not the service's.
type zeroed struct{ *os.File }

func (z zeroed) ReadAt(b []byte, offset int64) (int, error) {
	n, err := z.File.ReadAt(b, offset)
	for i, c := range b[:n] {
		if c >= '1' && c <= '9' {
			b[i] = '0'
		}
	}
	return n, err
}
