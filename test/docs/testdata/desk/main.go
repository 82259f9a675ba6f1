// The program of the pages that build one.
package main

func main() {}
