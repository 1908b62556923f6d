package client

// NamespacePage is a page of one namespace's children, by name, all from one commit.
type NamespacePage struct {
	Namespaces    []Entry `json:"namespaces"`
	NextPageToken string  `json:"next_page_token,omitempty"`
}

// Match is a table or view that a search has found.
type Match struct {
	Entry
	// Lines are the columns and comments that matched.
	Lines []string `json:"lines,omitempty"`
}

// SearchPage is a page of matches, by name. It may be short, or empty, and still have a next page.
type SearchPage struct {
	Matches []Match `json:"matches"`
	// Unreadable counts the tables passed over because their metadata is gone or damaged.
	Unreadable    int    `json:"unreadable"`
	NextPageToken string `json:"next_page_token,omitempty"`
}

// SnapshotList is a table's current snapshot and its nearest ancestors, newest first.
type SnapshotList struct {
	Snapshots []Snapshot `json:"snapshots"`
	// Total counts those beyond the limit too.
	Total int `json:"total"`
}

// Partition is one partition of a table. Files is nil for a Hive table's.
type Partition struct {
	Name  string      `json:"name"`
	Files *FileCounts `json:"files,omitempty"`
}

// PartitionPage is a page of a table's partitions, all from one commit.
type PartitionPage struct {
	Partitions    []Partition `json:"partitions"`
	NextPageToken string      `json:"next_page_token,omitempty"`
}
