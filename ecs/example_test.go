package ecs_test

import (
	"fmt"
	"log"

	"github.com/gotune/gotune"
	_ "github.com/gotune/gotune/ecs"
)

// With the import, the task's limits count in every reading. They are for all of its containers, so this one keeps to
// 100 MiB of them, less the reserve for memory outside Go.
func Example() {
	reading, err := gotune.Read(gotune.WithMemoryBudget(100 << 20))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("GOMEMLIMIT=%dMiB\n", reading.MemoryLimit>>20)
	// Output: GOMEMLIMIT=84MiB
}
