package hivemerge

import (
	"context"
	"fmt"
	"hash/crc32"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

const (
	sparkBuckets = "spark.sql.sources.schema.numBuckets"
	// Hive reads up to six digits after "_copy_". It counts from 1, so it never reaches those that have all six.
	firstCopy, copyNumbers = 100_000, 900_000
	// maxFileName is what local file systems take.
	maxFileName = 255
)

var (
	// hiveName has a task's number, which is the bucket's, its attempt, and perhaps a copy's number and an extension.
	hiveName   = regexp.MustCompile(`^\d+_\d+(_copy_\d+)?(\..*)?$`)
	copySuffix = regexp.MustCompile(`_copy_\d+$`)
	// Hive and Trino find the bucket at the start of a name, or after a word. Spark finds it before the extension.
	hiveBucket  = regexp.MustCompile(`^\d+_\d|_bucket-\d`)
	sparkBucket = regexp.MustCompile(`_\d+(\..*)?$`)
)

// bucketPattern matches the names that tell a file's bucket. It is nil for a unit without buckets.
func (f *fileMerge) bucketPattern() *regexp.Regexp {
	switch provider := hivetable.Provider(&f.target.Table); {
	case f.target.Parameters[sparkBuckets] != "" && provider != "" && provider != "hive":
		return sparkBucket
	case f.target.Storage.Buckets > 0:
		return hiveBucket
	}
	return nil
}

// namesTellBuckets is false where engines go by the order of the files, which a second set of them would shift.
func (f *fileMerge) namesTellBuckets() bool {
	pattern := f.bucketPattern()
	if pattern == nil || len(f.onlyTheirs.added) == 0 || len(f.onlyOurs.added) == 0 {
		return true
	}
	for _, file := range slices.Concat(f.onlyTheirs.added.byName(), f.onlyOurs.added.byName()) {
		if !pattern.MatchString(path.Base(file.Name)) && !isHidden(strings.TrimPrefix(file.Name, f.folder)) {
			return false
		}
	}
	return true
}

// freeName returns a file's name or, if the target has that, one as Hive gives to a second file of a name. It
// returns "" if engines would read the file differently then.
func (f *fileMerge) freeName(ctx context.Context, file hivetable.File, edits hivetable.Edits) (string, error) {
	name := file.Name
	for try := uint32(0); ; try++ {
		if isTaken, err := f.isTaken(ctx, name, edits); !isTaken || err != nil {
			return name, err
		}
		name = copyName(file.Name, firstCopy+(crc32.ChecksumIEEE([]byte(file.Stored))+try)%copyNumbers)
		if !f.mayRename(file.Name) || len(path.Base(name)) > maxFileName {
			return "", nil
		}
	}
}

func (f *fileMerge) isTaken(ctx context.Context, name string, edits hivetable.Edits) (bool, error) {
	if value, isEdited := edits[hivetable.FileSpace+name]; isEdited {
		return value != "", nil
	}
	value, err := f.target.Reader.Part(ctx, f.target.Entry.ID, hivetable.FileSpace+name)
	return value != "", err
}

// mayRename is false for a hidden file, which whoever reads it finds by its name, and where the bucket would change.
func (f *fileMerge) mayRename(name string) bool {
	pattern := f.bucketPattern()
	keepsBucket := pattern == nil || pattern == hiveBucket && hiveName.MatchString(path.Base(name))
	return keepsBucket && !isHidden(strings.TrimPrefix(name, f.folder))
}

// copyName keeps the extension, which tells the compression.
func copyName(name string, number uint32) string {
	folder, base := path.Split(name)
	stem, _, _ := strings.Cut(base, ".")
	extension := base[len(stem):]
	return fmt.Sprintf("%s%s_copy_%d%s", folder, copySuffix.ReplaceAllString(stem, ""), number, extension)
}
