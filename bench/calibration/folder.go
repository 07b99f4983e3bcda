package calibration

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"deg/engine/records"
	"deg/weights"
)

// CheckFolder refuses to write where anything but temperatures would be lost. The model is nil for a plain checkpoint.
func CheckFolder(dir string, model *weights.Tuned) error {
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(files) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	switch there, err := weights.FindTuned(dir); {
	case err != nil:
		return err
	case there == nil:
		return fmt.Errorf("%s has other files in it; give --out a folder of its own", dir)
	case there.Checksum != "" && (model == nil || model.Checksum != there.Checksum):
		return fmt.Errorf("%s holds a trained model that this would replace; give it as --model, or name another --out", dir)
	}
	return nil
}

// Seen describes the files that records came from, for the manifest. What came through a pipe has no checksum.
func Seen(paths []string, all []records.Record) (seen []weights.Seen, err error) {
	for _, path := range paths {
		file := weights.Seen{File: filepath.Base(path), Use: "calibrate"}
		for _, r := range all {
			if strings.HasPrefix(r.Place, path+":") {
				file.Records++
			}
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			data, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			file.SHA256 = fmt.Sprintf("%x", sha256.Sum256(data))
		}
		seen = append(seen, file)
	}
	return seen, nil
}
