//go:build linux && !globals

package main

func fillGlobals() {}
