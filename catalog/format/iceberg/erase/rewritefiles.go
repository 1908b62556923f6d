package erase

import (
	"context"
	"fmt"
	"io"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// In format 3 a row's id follows from its position, which changes when a row before it goes. So a file is cut at the
// erased rows, and each piece is listed with its own first id. Where that would make many small files, the rows store
// their ids instead. That is possible only if all versions agree on them, and makes later merges rewrite the file.
const (
	fewPieces  = 8
	mostPieces = 10_000
)

const plainWord = "erased"

// rewriteFiles takes the data files first, since position deletes follow them.
func (e *Eraser) rewriteFiles(ctx context.Context, survivors partitionSet) error {
	var data, deletes []*listedFile
	for _, file := range e.files {
		if e.output.isSettled[file] {
			continue
		}
		e.output.isSettled[file] = true
		if !e.isReplaced(file, survivors) {
			continue
		}
		e.output.isReplaced[file.path] = true
		switch {
		case !file.isLive() || file.losesAll():
		case file.losesRows():
			data = append(data, file)
		case !file.isStranded(survivors):
			deletes = append(deletes, file)
		}
	}
	if err := parallel.Each(ctx, parallelCopies, data, e.rewriteFile); err != nil {
		return err
	}
	return parallel.Each(ctx, parallelReads, deletes, e.rewriteFile)
}

func (e *Eraser) rewriteFile(ctx context.Context, file *listedFile) (err error) {
	switch {
	case file.entry.Content == manifest.Data:
		err = e.rewriteData(ctx, file)
	case file.entry.Content == manifest.EqualityDeletes:
		how := rows.Copy{FirstRowID: rows.NoRowID, Only: file.entry.EqualityIDs}
		err = e.copyFile(ctx, file, how, plainWord, []int64{0})
	case file.entry.IsVector:
		for _, vector := range file.vectors {
			if err = e.moveDeletes(ctx, file, vector); err != nil {
				break
			}
		}
	default:
		err = e.moveDeletes(ctx, file, file.entry)
	}
	if err != nil {
		return fmt.Errorf("cannot rewrite %s: %w", file.path, err)
	}
	return nil
}

func (e *Eraser) rewriteData(ctx context.Context, file *listedFile) error {
	how, word := rows.Copy{FirstRowID: rows.NoRowID}, plainWord
	if metafile.HasPinnedRowIDs(file.path) {
		word = metafile.PinnedRowIDsWord
	}
	starts := file.startsOfRuns()
	isListedAlike := len(file.firstRowIDs) == 1
	switch {
	case !file.inheritsRowIDs, isListedAlike && file.firstRowIDs[0] == manifest.NoRowID:
		starts = starts[:1]
	case len(starts) > fewPieces && isListedAlike && file.hasFieldIDs:
		how.FirstRowID, word, starts = file.firstRowIDs[0], metafile.PinnedRowIDsWord, starts[:1]
	case len(starts) > mostPieces:
		return catalog.Invalidf("its rows have other ids in other commits, and keeping those would take %d files "+
			"where the limit is %d: erase fewer rows at a time", len(starts), mostPieces)
	default:
		how.Splits = true
	}
	return e.copyFile(ctx, file, how, word, starts)
}

// startsOfRuns returns the position of each row that stays, and does not follow another that stays.
func (f *listedFile) startsOfRuns() (starts []int64) {
	var next int64
	for erased := f.erased.Iterator(); erased.HasNext(); {
		position := int64(erased.Next())
		if position > next {
			starts = append(starts, next)
		}
		next = position + 1
	}
	if next < f.entry.Rows {
		starts = append(starts, next)
	}
	return starts
}

// copyFile writes one file for each of starts.
func (e *Eraser) copyFile(ctx context.Context, file *listedFile, how rows.Copy, word string, starts []int64) error {
	described, err := datafile.Describe(file.table, file.entry, nil)
	if err != nil {
		return err
	}
	how.Without, how.Types = file.erased, typesOf(file.table)
	out := e.newFiles(ctx, file.table, word, ".parquet")
	written, err := e.reader.Copy(ctx, described, how, out.store)
	if err != nil {
		return err
	}
	left := file.entry.Rows - int64(file.erased.GetCardinality())
	for _, piece := range written {
		left -= piece.Rows
	}
	if left != 0 || len(written) != len(starts) {
		return catalog.Errorf(catalog.Internal, "its copy does not have the rows that it should")
	}
	substitutes := out.describe(written, file.entry)
	for i := range substitutes {
		substitutes[i].First = starts[i]
	}
	e.putSubstitutes(file.entry.FileID, substitutes)
	return nil
}

func (e *Eraser) moveDeletes(ctx context.Context, file *listedFile, entry *manifest.Entry) error {
	described, err := datafile.DescribeDeletes(file.table, entry)
	if err != nil {
		return err
	}
	moves := map[string]rows.Move{}
	for _, data := range file.references {
		if e.output.isReplaced[data.path] && (!entry.IsVector || data.path == entry.Referenced) {
			moves[data.path] = e.moveOf(data)
		}
	}
	extension := "-deletes.parquet"
	if entry.IsVector {
		extension = "-deletes.puffin"
	}
	out := e.newFiles(ctx, file.table, plainWord, extension)
	written, err := e.reader.MoveDeletes(ctx, described, entry.Referenced, moves, out.store)
	if err == nil {
		e.putSubstitutes(entry.FileID, out.describe(written, entry))
	}
	return err
}

func (e *Eraser) moveOf(data *listedFile) rows.Move {
	move := rows.Move{Erased: data.erased}
	pieces, _ := e.substitutesOf(manifest.FileID{Path: data.path})
	for _, piece := range pieces {
		move.Pieces = append(move.Pieces, rows.Piece{Path: piece.Path, First: piece.First})
	}
	return move
}

func (e *Eraser) putSubstitutes(id manifest.FileID, substitutes []manifest.Substitute) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.output.substitutes[id] = substitutes
}

func (e *Eraser) substitutesOf(id manifest.FileID) (_ []manifest.Substitute, isReplaced bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.output.substitutes[id], e.output.isReplaced[id.Path]
}

// newFiles stores the files that one job writes. Their paths tell of no partition.
type newFiles struct {
	store rows.StoreFile
	paths []string
}

func (e *Eraser) newFiles(ctx context.Context, table *metadata.Table, word, extension string) *newFiles {
	out := &newFiles{}
	out.store = func(content io.ReaderAt, size int64) error {
		path := metafile.NewDataPath(table, word) + extension
		out.paths = append(out.paths, path)
		return e.storage.WriteFrom(ctx, path, content, size)
	}
	return out
}

func (n *newFiles) describe(written []rows.NewFile, old *manifest.Entry) (substitutes []manifest.Substitute) {
	for i, file := range written {
		substitutes = append(substitutes, manifest.Substitute{NewFile: manifest.NewFile{
			Path: n.paths[i], Rows: file.Rows, Bytes: file.Bytes, Content: old.Content, Columns: file.Columns,
			Referenced: file.Referenced, IsVector: old.IsVector, Offset: file.Offset, VectorBytes: file.VectorBytes,
		}})
	}
	return substitutes
}
