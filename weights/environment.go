package weights

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// These functions read the variables of Hugging Face's Python client, with its order of precedence.

func enabled(variable string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv(variable)))
}

// pathIn reads a path, whose leading ~ no shell has expanded if it came from a Dockerfile or a unit file.
func pathIn(variable string) string {
	path := os.Getenv(variable)
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}

// underHome is the path of an entry of HF_HOME, or "" if there is no such folder.
func underHome(name string) string {
	if home := pathIn("HF_HOME"); home != "" {
		return filepath.Join(home, name)
	}
	if caches := pathIn("XDG_CACHE_HOME"); caches != "" {
		return filepath.Join(caches, "huggingface", name)
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".cache", "huggingface", name)
	}
	return ""
}

func cacheRoot() (string, error) {
	root := cmp.Or(pathIn("HF_HUB_CACHE"), pathIn("HUGGINGFACE_HUB_CACHE"), underHome("hub"))
	if root == "" {
		return "", errors.New("there is no home folder to keep models in; set HF_HOME")
	}
	return root, nil
}

func accessToken() string {
	if enabled("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		return ""
	}
	saved, _ := os.ReadFile(cmp.Or(pathIn("HF_TOKEN_PATH"), underHome("token"))) // most users never log in
	return strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"), string(saved)))
}

// timeoutIn reads a number of seconds.
func timeoutIn(variable string) time.Duration {
	seconds, err := strconv.ParseFloat(os.Getenv(variable), 64)
	if err != nil || !(seconds > 0) {
		return 10 * time.Second
	}
	return time.Duration(min(seconds, 1e6) * float64(time.Second))
}
