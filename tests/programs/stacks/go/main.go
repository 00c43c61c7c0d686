// Spends time on each of the stacks that Go switches between.
package main

/*
long work_in_c(void);
long call_back(void);
*/
import "C"

import (
	"encoding/json"
	"os"
	"sync"
	"syscall"
	"time"
)

var sink interface{}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func allocate() {
	text, _ := json.Marshal(make([]map[string]int, 20000))
	var value interface{}
	json.Unmarshal(text, &value)
	sink = value
}

//go:noinline
func recurse(levels int, leaf func()) int {
	if levels == 0 {
		leaf()
		return 0
	}
	return recurse(levels-1, leaf) + 1
}

//go:noinline
func readClock() {
	for i := 0; i < 20000; i++ {
		time.Now()
	}
}

//go:noinline
func growStacks() {
	var group sync.WaitGroup
	for i := 0; i < 8; i++ {
		group.Add(1)
		go func() {
			recurse(3000, readClock)
			group.Done()
		}()
	}
	group.Wait()
}

//go:noinline
func callC() {
	C.work_in_c()
}

//go:noinline
func callThroughC() {
	C.call_back()
}

//export workInGo
func workInGo() {
	allocate()
}

func main() {
	each, _ := time.ParseDuration(os.Args[1])
	for _, work := range []func(){allocate, readClock, growStacks, callC, callThroughC} {
		for start := cpuTime(); cpuTime()-start < each; {
			work()
		}
	}
}
