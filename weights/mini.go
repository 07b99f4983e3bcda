package weights

import (
	"embed"
	"io/fs"
)

// Mini names the tuned model that is part of the binary. Its base is downloaded like any other.
const Mini = "deg-mini"

//go:embed deg-mini/deg.json deg-mini/tuned.safetensors
var mini embed.FS

func readMini() (*Tuned, error) {
	folder, err := fs.Sub(mini, Mini)
	if err != nil {
		return nil, err
	}
	return readTuned(folder, Mini)
}
