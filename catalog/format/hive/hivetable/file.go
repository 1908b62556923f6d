package hivetable

import (
	"context"
	"iter"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
)

// File is a recorded file of an isolated table. Its JSON is the stored format.
type File struct {
	// Name is its path in the working directory.
	Name string `json:"-"`
	// Stored is the name of its copy in the table's Store, or empty for no file.
	Stored string `json:"stored"`
	Size   int64  `json:"size"`
}

// DecodeFile reads a part in the FileSpace. An absent one has only a Name.
func DecodeFile(key, value string) (File, error) {
	file := File{Name: key[len(FileSpace):]}
	if value == "" {
		return file, nil
	}
	err := decode(value, &file)
	return file, err
}

// Files yields the recorded files in a folder, which is empty or ends in a slash.
func (t *Table) Files(ctx context.Context, folder string) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		for part, err := range t.Reader.Parts(ctx, t.Entry.ID, FileSpace+folder, "") {
			var file File
			if err == nil {
				file, err = DecodeFile(part.Key, part.Value)
			}
			if !yield(file, err) || err != nil {
				return
			}
		}
	}
}

// DiffFiles calls visit with the later version of each file of a table that differs. from may be nil.
func DiffFiles(ctx context.Context, from, to *catalog.Reader, id string, visit func(File)) error {
	for part, err := range catalog.DiffParts(ctx, from, to, id, FileSpace) {
		if err != nil {
			return err
		}
		file, err := DecodeFile(part.Key, part.To)
		if err != nil {
			return err
		}
		visit(file)
	}
	return nil
}

// PutFile records a file, or that it is gone.
func (e Edits) PutFile(file File) {
	e[FileSpace+file.Name] = ""
	if file.Stored != "" {
		e[FileSpace+file.Name] = encode(file)
	}
}

// UnitOf returns the folder that changes as a whole with a file: that of its partition or, in a table
// without partitions or with a log of its own, "" for all of it.
func (d *Definition) UnitOf(name string) string {
	if HasOwnLog(&d.Table) {
		return ""
	}
	end := 0
	for range d.PartitionKeys {
		end += strings.IndexByte(name[end:], '/') + 1
	}
	return name[:end]
}

// KeyOfFolder returns the key of the partition that a folder is named after.
func (d *Definition) KeyOfFolder(folder string) (key string, ok bool) {
	scheme := d.Scheme()
	values, err := scheme.ParseName(strings.TrimSuffix(folder, "/"))
	if err == nil {
		key, err = scheme.Key(values)
	}
	return key, err == nil && len(scheme) > 0
}
