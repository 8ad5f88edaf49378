// main calls outer, which calls middle, which calls a leaf that has no frame.
package main

var sink int

//go:noinline
func leaf(n int) int {
	for i := 0; i < 20; i++ {
		n = n*31 + i
	}
	return n
}

//go:noinline
func middle(n int) int { return leaf(n) + 1 }

//go:noinline
func outer() {
	for i := 0; i < 20000000; i++ {
		sink += middle(i)
	}
}

func main() { outer() }
