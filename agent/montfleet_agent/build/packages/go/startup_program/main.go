// Writes every variable to descriptor 3, as the packages' initialisation has left it.
package main

import (
	"runtime"
	"syscall"
	"unsafe"
)

func variables() (start unsafe.Pointer, end uintptr)

//go:linkname inHeap runtime.inheap
func inHeap(address uintptr) bool

func main() {
	runtime.KeepAlive(entryPoints)
	start, end := variables()
	memory := append([]byte(nil), unsafe.Slice((*byte)(start), end-uintptr(start))...)
	for i := 0; i+8 <= len(memory); i += 8 {
		// The heap does not come along, and its addresses differ from run to run.
		if word := (*uintptr)(unsafe.Pointer(&memory[i])); inHeap(*word) {
			*word = 0
		}
	}
	if written, _ := syscall.Write(3, memory); written != len(memory) {
		syscall.Exit(1)
	}
}
