//go:build !unix

package manifest

import "os"

func keepOwner(*os.File, os.FileInfo) {}
