// Spins in innermost, inlined in middle, inlined in outer.
package main

import "time"

var sink uint64

func innermost(i uint64) uint64 {
	return (sink*i + 7) % (i | 1)
}

func middle(i uint64) {
	sink += innermost(i)
}

//go:noinline
func outer() {
	for i := uint64(0); i < 100000; i++ {
		middle(i)
	}
}

func main() {
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
		outer()
	}
}
