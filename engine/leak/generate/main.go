// Command generate writes the fingerprints of a data folder's evaluation sets, which package leak embeds.
package main

import (
	"log"
	"os"
	"path/filepath"

	"deg/engine/leak"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: generate DATA OUT, where the folder DATA holds dev and jevbench")
	}
	fingerprints, err := leak.Fingerprints(filepath.Join(os.Args[1], "dev"), filepath.Join(os.Args[1], "jevbench"))
	if err == nil {
		err = os.WriteFile(os.Args[2], fingerprints, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
