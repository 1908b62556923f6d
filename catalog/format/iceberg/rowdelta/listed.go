package rowdelta

import (
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
)

// Listed returns one version's own entries for those of some files that it has, and for their delete files.
func (d *Delta) Listed(version int, files []*File) (data, deletes []*manifest.Entry) {
	isListed := map[*manifest.Entry]bool{}
	for _, file := range files {
		entry := file.entries[version]
		if entry == nil {
			continue
		}
		data = append(data, entry)
		if len(file.deletes) == 0 {
			continue
		}
		for _, applying := range datafile.Effective(entry, d.deletes[version].Applying(entry)) {
			if applying.Rows > 0 && !isListed[applying] {
				isListed[applying] = true
				deletes = append(deletes, applying)
			}
		}
	}
	return data, deletes
}
