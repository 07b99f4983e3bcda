package tokenizer

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void trim(void) { malloc_trim(0); }
#else
static void trim(void) {}
#endif
*/
import "C"

// releaseLibraryMemory hands back to the system what the library has freed, which glibc would keep.
func releaseLibraryMemory() { C.trim() }
