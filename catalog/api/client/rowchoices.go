package client

// RowChoices are the options about rows, for the requests that merge and take no other MergeOptions.
type RowChoices struct {
	Key          map[string][]string `json:"key,omitempty" doc:"As for a merge."`
	Prefer       map[string]Side     `json:"prefer,omitempty" schema:"preference" doc:"As for a merge."`
	ConflictRows int                 `json:"conflict_rows,omitempty" doc:"As for a merge."`
}
