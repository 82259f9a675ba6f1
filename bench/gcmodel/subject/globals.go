//go:build linux && globals

package main

var globals [32 * mib / 8]*node

func fillGlobals() {
	shared := new(node)
	for i := range globals {
		globals[i] = shared
	}
}
