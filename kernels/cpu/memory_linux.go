package cpu

import "golang.org/x/sys/unix"

// preferHugePages spares the TLB while weights stream by. It is advice, which a kernel may turn down.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
