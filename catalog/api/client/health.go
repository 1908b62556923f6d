package client

import "time"

// Health says how much upkeep an Iceberg table needs, and what it has had. Its counts are of the current snapshot.
type Health struct {
	Snapshots      int         `json:"snapshots" doc:"All that the table's metadata has."`
	TargetFileSize int64       `json:"target_file_size" doc:"In bytes, from write.target-file-size-bytes."`
	Manifests      *int64      `json:"manifests,omitempty"`
	DataFiles      *int64      `json:"data_files,omitempty"`
	SmallFiles     *int64      `json:"small_files,omitempty" doc:"Data files under three quarters of the target size."`
	DeleteFiles    *int64      `json:"delete_files,omitempty" doc:"Each deletion vector counts as one."`
	Problem        string      `json:"problem,omitempty" doc:"Why some counts are absent."`
	Storage        *StorageUse `json:"storage,omitempty" doc:"Absent until a collection has listed the table's files, which it does only if they are Tarn's."`
	LastCompaction *time.Time  `json:"last_compaction,omitempty" doc:"Of the newest snapshot that is Tarn's compaction."`
	LastCollection *time.Time  `json:"last_collection,omitempty" doc:"When the last collection began that expired the table's snapshots and deleted its garbage, as far as they were due."`
	Compaction     string      `json:"compaction,omitempty" doc:"On a branch: on, or else off, waiting or failing, with a colon and the reason."`
}

// StorageUse is who holds a table's files, on all refs together, as a collection found.
type StorageUse struct {
	MeasuredAt time.Time `json:"measured_at"`
	History    Amount    `json:"history" doc:"What only earlier snapshots and commits need."`
	OnlyOn     []RefUse  `json:"only_on" doc:"Of the 100 refs that hold most, those on which the caller may read the table. Never main."`
}

// RefUse is the files that a table's current snapshot needs on one branch or tag, and on no other.
type RefUse struct {
	Ref  string `json:"ref"`
	Kind string `json:"kind" enum:"branch,tag"`
	Amount
}
