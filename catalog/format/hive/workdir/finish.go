package workdir

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// ErrStoredFileLost means that the copy of a recorded file cannot be put in a directory.
var ErrStoredFileLost = errors.New("is missing or changed in storage")

// Finish places and removes the pending ones among some files, and then stores them all. Each step can
// be repeated, so it also finishes what a crash cut short.
func (c *Checkout) Finish(ctx context.Context, rows []postgres.DirectoryFile) error {
	goal := c.Dir.Target
	if goal == nil {
		goal = c.Dir.CheckedOut
	}
	table, err := c.tableAt(ctx, goal)
	if err != nil {
		return err
	}
	if log := c.logOf(table); log != nil {
		err = log.Put(ctx, c, table, rows)
	} else {
		err = c.putAll(ctx, table, rows)
	}
	if err != nil {
		return err
	}
	if c.Dir.Target != nil {
		if err := c.followPartitions(ctx, table, rows); err != nil {
			return err
		}
	}
	c.Dir.CheckedOut, c.Dir.Target = goal, nil
	lost := slices.IndexFunc(rows, func(row postgres.DirectoryFile) bool { return row.Pending })
	if table != nil && lost < 0 {
		c.Dir.Digest = &table.Entry.Parts
	}
	if err := c.Save(ctx, rows); err != nil || lost < 0 {
		return err
	}
	return ErrLost(table, rows[lost])
}

// ErrLost is ErrStoredFileLost for one file.
func ErrLost(table *hivetable.Table, row postgres.DirectoryFile) error {
	return catalog.Errorf(catalog.NoSuchFile, "that version of %s cannot be read: its file %s, kept as %s/%s, %w",
		table.Entry.Name, row.Name, table.Store, row.Stored, ErrStoredFileLost)
}

func (c *Checkout) putAll(ctx context.Context, table *hivetable.Table, rows []postgres.DirectoryFile) error {
	group, ctx := parallel.New(ctx, ParallelFiles)
	for i := range rows {
		if rows[i].Pending {
			group.Go(func() error {
				_, err := c.Put(ctx, table, &rows[i])
				return err
			})
		}
	}
	return group.Wait()
}

// Put makes one file what its row says, and reports whether it found one there that it has left. The row
// stays pending if the stored copy is lost.
func (c *Checkout) Put(ctx context.Context, table *hivetable.Table, row *postgres.DirectoryFile) (bool, error) {
	location := c.Dir.Path + "/" + row.Name
	present, err := c.Files.Stat(ctx, location)
	wasThere := err == nil
	switch {
	case err != nil && !errors.Is(err, files.ErrNotFound):
		return false, err
	case wasThere && present.Version == row.Version:
		if err := c.removeWithChecksum(ctx, location); err != nil {
			return false, err
		}
		wasThere = false
	}
	if row.Stored != "" && !wasThere {
		present, err = c.duplicate(ctx, row.Name, table.Store+"/"+row.Stored, location, row.Size)
		wasThere = errors.Is(err, fs.ErrExist)
		if wasThere {
			present, err = c.Files.Stat(ctx, location)
		}
		if errors.Is(err, files.ErrNotFound) || errors.Is(err, files.ErrChanged) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
	}
	// What was there already is an earlier try's, or an engine's, which its size then gives away.
	row.Version, row.Pending = present.Version, false
	return wasThere, nil
}

// removeWithChecksum also removes Hadoop's checksum, which would fail the next file of that name.
func (c *Checkout) removeWithChecksum(ctx context.Context, location string) error {
	if folder, name := path.Split(location); files.IsLocal(location) {
		if err := c.Files.Remove(ctx, folder+"."+name+".crc"); err != nil {
			return err
		}
	}
	return c.Files.Remove(ctx, location)
}

// followPartitions makes the folders of new partitions, which engines expect even if they are empty,
// and removes those of dropped ones, which would keep an engine from making the partition again.
func (c *Checkout) followPartitions(ctx context.Context, table *hivetable.Table, rows []postgres.DirectoryFile) error {
	from, err := c.readerAt(ctx, c.Dir.CheckedOut)
	if err != nil {
		return err
	}
	filled, emptied := map[string]bool{}, map[string]bool{}
	for _, row := range rows {
		if row.Stored != "" {
			filled[table.UnitOf(row.Name)] = true
		}
	}
	var made []string
	for part, err := range catalog.DiffParts(ctx, from, table.Reader, c.id, hivetable.PartitionSpace) {
		if err != nil {
			return err
		}
		before, err := hivetable.DecodePartition(part.From)
		if err != nil {
			return err
		}
		after, err := hivetable.DecodePartition(part.To)
		if err != nil {
			return err
		}
		key := part.Key[len(hivetable.PartitionSpace):]
		oldFolder, newFolder := table.FolderOf(key, before), table.FolderOf(key, after)
		if _, named := table.KeyOfFolder(oldFolder); named && oldFolder != newFolder {
			emptied[oldFolder] = true
		}
		if newFolder != "" && oldFolder != newFolder && !filled[newFolder] {
			made = append(made, newFolder)
		}
	}
	for folder := range emptied {
		if err := c.Sweep(ctx, folder); err != nil {
			return err
		}
	}
	return parallel.Each(ctx, ParallelFiles, made, func(ctx context.Context, folder string) error {
		return c.Files.MakeFolder(ctx, c.Dir.Path+"/"+folder)
	})
}

// Sweep removes a folder's junk, and then whatever is empty in it.
func (c *Checkout) Sweep(ctx context.Context, folder string) error {
	location := c.Dir.Path + "/" + folder
	for file, err := range c.Files.List(ctx, location) {
		if err == nil && (c.classify(file.Name) == junk || c.isLocal(c.Dir, folder+file.Name)) {
			err = c.Files.Remove(ctx, location+file.Name)
		}
		if err != nil {
			return err
		}
	}
	return c.Files.RemoveEmptyFolders(ctx, location)
}
