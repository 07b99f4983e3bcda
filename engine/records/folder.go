package records

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// Files lists the files in and below a folder by name, or the path itself if it is a file. Hidden files and folders
// are passed over, and links to folders are not followed.
func Files(path string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			yield(path, err)
			return
		}
		// With a separator at its end, a root that is a link is followed.
		root := path + string(filepath.Separator)
		err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || name == root {
				return err
			}
			hidden := strings.HasPrefix(entry.Name(), ".")
			if hidden && entry.IsDir() {
				return fs.SkipDir
			}
			// A broken link is listed, so that reading it reports it.
			if info, err := os.Stat(name); !hidden && (err != nil || info.Mode().IsRegular()) && !yield(name, nil) {
				return fs.SkipAll
			}
			return nil
		})
		if err != nil {
			yield("", err)
		}
	}
}

func readFolder(folder string, table Table, emit func(Row) bool) error {
	for path, err := range Files(folder) {
		if err != nil {
			return err
		}
		name, err := filepath.Rel(folder, path)
		if err != nil {
			return err
		}
		row := Row{Place: path, ID: Cell{Text: filepath.ToSlash(name)}, Columns: []string{"id", "text"}}
		row.Text.Text, row.Err = readText(path, table.Encoding)
		if row.Cells = []Cell{row.ID, row.Text}; !emit(row) {
			break
		}
	}
	return nil
}

func readText(path, encoding string) (string, error) {
	in, err := openLines(path, encoding)
	if err != nil {
		return "", errors.Unwrap(err) // the row's place is the path
	}
	defer in.Close()
	var text strings.Builder
	for line, more := in.peek(0); more; line, more = in.peek(0) {
		in.skip(1)
		if text.WriteString(line + "\n"); text.Len() > maxRowBytes {
			return "", errTooLong
		}
	}
	if !utf8.ValidString(text.String()) {
		return "", errEncoding
	}
	// Editors end a file with a line break that its writer did not mean as text.
	return strings.TrimRight(text.String(), "\n"), errors.Unwrap(in.err())
}
