package deltamerge

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	parallelFiles = 8
	// ownFilePrefix starts the name of each data file that a merge writes.
	ownFilePrefix = "part-tarn-"
)

// work is the format.MergeWork of a Delta table.
type work struct {
	storage *files.Store
	store   string
	staged  *rows.Staged
	written []stagedFile
	// commit is what the file named commitStored is to hold.
	commit       []byte
	commitStored string
}

type stagedFile struct {
	hivetable.File
	number int
}

func (w *work) addRows(written rows.WrittenFile) (name string) {
	name = ownFilePrefix + uuid.NewString() + ".parquet"
	file := hivetable.File{Name: name, Stored: name, Size: written.Bytes}
	w.written = append(w.written, stagedFile{file, written.Number})
	return name
}

func (w *work) addCommit(name string, text []byte) hivetable.File {
	w.commit, w.commitStored = text, strings.ToLower(rand.Text())+"-"+path.Base(name)
	return hivetable.File{Name: name, Stored: w.commitStored, Size: int64(len(text))}
}

func (w *work) Write(ctx context.Context) error {
	err := parallel.Each(ctx, parallelFiles, w.written, func(ctx context.Context, file stagedFile) error {
		content := w.staged.Open(file.number)
		return unlessWritten(w.storage.WriteFrom(ctx, w.store+"/"+file.Stored, content, content.Size()))
	})
	if err != nil || w.commit == nil {
		return err
	}
	return unlessWritten(w.storage.Write(ctx, w.store+"/"+w.commitStored, w.commit))
}

// unlessWritten passes over a file that an earlier call has stored.
func unlessWritten(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func (w *work) Close() {
	if w.staged != nil {
		w.staged.Close()
		w.staged = nil
	}
}
