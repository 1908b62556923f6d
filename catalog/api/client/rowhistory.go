package client

import (
	"context"
	"time"
)

// RowDiffQuery compares the rows of one table at two revisions.
type RowDiffQuery struct {
	From      string `query:"from" required:"true" doc:"The earlier side."`
	To        string `query:"to" required:"true" doc:"The later side."`
	Table     string `query:"table" required:"true" doc:"NS.T, as either side names the table."`
	MergeBase bool   `query:"merge_base" default:"false" doc:"Starts from the commit where the two sides parted, and is refused if there are several. It leaves out what a merge with only has published."`
	Key       string `query:"key" doc:"The columns that identify a row, with commas between them. They overrule tarn.merge.key and the identifier fields."`
	Where     string `query:"where" doc:"Keeps the rows that match before or after their change, as in id = 7 and day >= '2026-03-01'."`
	Limit     int    `query:"limit" minimum:"0" maximum:"100000" default:"100" doc:"How many rows to show. With 0 they are only counted."`
}

// ComparedRows is a RowDiff with the commits that were compared.
type ComparedRows struct {
	From string `json:"from" schema:"CommitID"`
	To   string `json:"to" schema:"CommitID"`
	RowDiff
}

// DiffRows counts the rows that differ, and returns up to Limit of them.
func (c *Client) DiffRows(ctx context.Context, q RowDiffQuery) (ComparedRows, error) {
	return get[ComparedRows](ctx, c, "diff/rows", queryOf(q))
}

// BlameQuery asks which commits wrote some rows of a table.
type BlameQuery struct {
	Table    string `query:"table" required:"true" doc:"A table, as NAMESPACE.TABLE or NAMESPACE.TABLE@REV."`
	Where    string `query:"where" required:"true" doc:"Selects the rows, as in id = 7 and day >= '2026-03-01'."`
	Revision string `query:"rev" doc:"The default is main. A name that ends in @REV overrides it."`
	Limit    int    `query:"limit" minimum:"1" maximum:"10000" default:"100" doc:"How many rows at most."`
}

// Blame is the rows that match at a commit, each with the commit that wrote it.
type Blame struct {
	Commit  string      `json:"commit" schema:"CommitID"`
	Columns []Column    `json:"columns"`
	Total   int64       `json:"total" doc:"Counts those beyond the limit too."`
	Rows    []BlamedRow `json:"rows" doc:"The first of them, by their values."`
}

// BlamedRow is a row with the commit that gave it its values.
type BlamedRow struct {
	Row       Row       `json:"row" schema:"any"`
	Commit    string    `json:"commit" schema:"CommitID"`
	Author    string    `json:"author"`
	Time      time.Time `json:"time"`
	Message   string    `json:"message"`
	OrEarlier bool      `json:"or_earlier,omitempty" doc:"The commit has the row, and the history before it cannot be read."`
}

// Blame finds the commits that wrote up to Limit rows. A Limit of zero leaves that to the server.
func (c *Client) Blame(ctx context.Context, q BlameQuery) (Blame, error) {
	query := queryOf(q)
	if q.Limit == 0 {
		query.Del("limit")
	}
	return get[Blame](ctx, c, "blame", query)
}
