package client

// NamespacePage is a page of one namespace's children, by name, all from one commit.
type NamespacePage struct {
	Namespaces    []Entry `json:"namespaces"`
	NextPageToken string  `json:"next_page_token,omitempty" schema:"PageToken"`
}

// Match is a table or view that a search has found.
type Match struct {
	Entry
	Lines []string `json:"lines,omitempty" doc:"The columns and comments that matched."`
}

// SearchPage is a page of matches, by name. It may be short, or empty, and still have a next page.
type SearchPage struct {
	Matches       []Match `json:"matches"`
	Unreadable    int     `json:"unreadable" doc:"Tables passed over because their metadata is gone or damaged."`
	NextPageToken string  `json:"next_page_token,omitempty" schema:"PageToken"`
}

// SnapshotList is a table's current snapshot and its nearest ancestors, newest first.
type SnapshotList struct {
	Snapshots []Snapshot `json:"snapshots"`
	Total     int        `json:"total" doc:"Counts those beyond the limit too."`
}

// Partition is one partition of a table. Only an Iceberg table's has files.
type Partition struct {
	Name  string      `json:"name"`
	Files *FileCounts `json:"files,omitempty"`
}

// PartitionPage is a page of a table's partitions, all from one commit: an Iceberg table's by name, a Hive table's
// by value.
type PartitionPage struct {
	Partitions    []Partition `json:"partitions"`
	NextPageToken string      `json:"next_page_token,omitempty" schema:"PageToken"`
}
