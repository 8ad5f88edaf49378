// Use about 100 ms of CPU time in hot().
package main

import "os"

//go:noinline
func hot(x uint64) uint64 {
	for i := 0; i < 100000000; i++ {
		x = x*6364136223846793005 + 1
	}
	return x
}

func main() {
	if hot(1) == 0 {
		os.Exit(1)
	}
}
