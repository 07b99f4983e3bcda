package cpu

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// arena hands out zeroed, cache-aligned memory outside the Go heap. Pages cost nothing until they are touched, so
// stores can be sized for the largest request, and the collector does not count weights towards its next cycle.
type arena struct {
	mappings [][]byte
	free     []byte
}

// outOfMemory is what an arena panics with.
type outOfMemory struct{ error }

// catchShortage, when deferred, turns a panic with outOfMemory into an error.
func catchShortage(err *error) {
	if fault := recover(); fault != nil {
		shortage, ok := fault.(outOfMemory)
		if !ok {
			panic(fault)
		}
		*err = shortage.error
	}
}

func allocate[T any](a *arena, n int) []T {
	const chunk, line = 64 << 20, 64
	size := len(cast[byte](make([]T, 1))) * n
	if size >= len(a.free) {
		mapping, err := unix.Mmap(-1, 0, roundUp(size+line, chunk), unix.PROT_READ|unix.PROT_WRITE,
			unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
		if err != nil {
			panic(outOfMemory{fmt.Errorf("reserving %d MiB of memory: %w", size>>20, err)})
		}
		preferHugePages(mapping)
		a.mappings, a.free = append(a.mappings, mapping), mapping
	}
	memory := a.free[:size]
	a.free = a.free[roundUp(size, line):]
	return cast[T](memory)
}

func (a *arena) release() {
	for _, mapping := range a.mappings {
		_ = unix.Munmap(mapping) // fails only for memory that is not mapped
	}
	*a = arena{}
}
