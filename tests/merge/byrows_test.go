package merge_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// cells is a table on one branch, whose rows are spelled "id part a b".
type cells struct {
	*stack.Rows
	t      *testing.T
	server *stack.Server
	branch string
	table  string
}

// eachLayout runs a test on main and dev, for each way to delete. The table has the rows 1 to 4.
func eachLayout(t *testing.T, server *stack.Server, name string, properties []string, run func(main, dev cells)) {
	for _, layout := range [][2]string{{"1", copyOnWrite}, {"2", mergeOnRead}, {"3", mergeOnRead}} {
		t.Run(name+"/v"+layout[0]+","+layout[1], func(t *testing.T) {
			id := strings.ReplaceAll(uuid.NewString(), "-", "")
			server := &stack.Server{Client: stack.Connect(t, server.URL)}
			server.Branch("main"+id, "main")
			main := cells{server.Rows("main"+id, "db.t"+id), t, server, "main" + id, "db.t" + id}
			main.Create("id long, part string, a string, b string",
				append([]string{"format-version", layout[0], "write.delete.mode", layout[1]}, properties...)...)
			main.insert("1 p a b", "2 p a b", "3 p a b", "4 q a b")
			run(main, main.fork("dev"))
		})
	}
}

func (c cells) fork(name string) cells {
	c.server.Branch(name+c.branch, c.branch)
	return cells{c.server.Rows(name+c.branch, c.table), c.t, c.server, name + c.branch, c.table}
}

func (c cells) insert(rows ...string) string {
	var objects []string
	for _, row := range rows {
		v := strings.Fields(row)
		objects = append(objects, fmt.Sprintf(`{"id":%s,"part":%q,"a":%q,"b":%q}`, v[0], v[1], v[2], v[3]))
	}
	c.Append(strings.Join(objects, ","))
	return c.server.Head(c.branch).ID
}

func (c cells) update(rows ...string) {
	for _, row := range rows {
		id, err := strconv.ParseInt(strings.Fields(row)[0], 10, 64)
		require.NoError(c.t, err)
		c.Delete(id)
	}
	c.insert(rows...)
}

func (c cells) compact() {
	b := open(c.t, c.server, c.branch, strings.Split(c.table, "."))
	b.compact("p")
}

func (c cells) merge(source cells, options client.MergeOptions) (client.Result, error) {
	return c.server.API.Merge(c.t.Context(), client.MergeRequest{Source: source.branch, Target: c.branch, MergeOptions: options})
}

func (c cells) holds(rows ...string) {
	c.t.Helper()
	require.ElementsMatch(c.t, rows, c.Read("id", "part", "a", "b"))
}

func (c cells) merges(source cells, options client.MergeOptions, rows ...string) (notes string) {
	c.t.Helper()
	result, err := c.merge(source, options)
	require.NoError(c.t, err)
	c.holds(rows...)
	return strings.Join(result.Notes, "\n")
}

func (c cells) conflicts(source cells, options client.MergeOptions, reason string) client.Conflict {
	c.t.Helper()
	head := c.server.Head(c.branch).ID
	_, err := c.merge(source, options)
	refusal, _ := errors.AsType[*client.Error](err)
	require.True(c.t, client.IsConflict(err), err)
	require.Contains(c.t, refusal.Conflicts[0].Reason, reason)
	require.Equal(c.t, head, c.server.Head(c.branch).ID)
	return refusal.Conflicts[0]
}

// shownOf spells each conflicting row as the id and the column a of its versions.
func shownOf(conflict client.Conflict) (shown []string) {
	for _, row := range conflict.Rows.Rows {
		var versions []string
		for _, v := range row.Versions() {
			if v.Row != nil {
				versions = append(versions, fmt.Sprintf("%s %s %s", v.Name, v.Row["id"], strings.Trim(string(v.Row["a"]), `"`)))
			}
		}
		shown = append(shown, strings.Join(versions, ", "))
	}
	return shown
}

func (c cells) prefer(side client.Side) client.MergeOptions {
	return client.MergeOptions{Prefer: map[string]client.Side{c.table: side}}
}

func (c cells) key(columns ...string) client.MergeOptions {
	return client.MergeOptions{Key: map[string][]string{c.table: columns}}
}

var asItIs client.MergeOptions

func TestRowsWithAKey(t *testing.T) {
	server := stack.New(t)
	server.REST("main").CreateNamespace("db")
	keyed := []string{"tarn.merge.key", "id"}
	eachLayout(t, server, "rows and cells of both sides, again and both ways", keyed, func(main, dev cells) {
		dev.update("1 p dev b", "2 r a b")
		dev.insert("5 p a b", "6 p a b")
		main.update("1 p a main", "2 p main b")
		main.insert("5 p a b")
		main.Delete(3).Delete(4)
		notes := main.merges(dev, asItIs, "1 p dev main", "2 r main b", "5 p a b", "6 p a b")
		require.Contains(main.t, notes, "both sides wrote 1 row alike")
		dev.update("6 p dev b")
		main.merges(dev, asItIs, "1 p dev main", "2 r main b", "5 p a b", "6 p dev b")
		dev.insert("7 q a b")
		dev.merges(main, asItIs, "1 p dev main", "2 r main b", "5 p a b", "6 p dev b", "7 q a b")
		main.merges(dev, asItIs, "1 p dev main", "2 r main b", "5 p a b", "6 p dev b", "7 q a b")
	})
	eachLayout(t, server, "conflicts, and each preference", keyed, func(main, dev cells) {
		dev.update("1 p dev b", "4 q dev b")
		dev.Delete(2)
		dev.insert("5 p dev b")
		main.update("1 p main b", "2 p main b", "3 p main b")
		main.insert("5 q main b")
		conflict := main.conflicts(dev, asItIs, "change 3 rows in different ways, by its key (id)")
		first := conflict.Rows.Rows[0]
		require.Equal(main.t, []string{"a"}, first.Columns)
		require.Equal(main.t, `"a" "dev" "main"`, fmt.Sprintf("%s %s %s", first.Base["a"], first.Source["a"], first.Target["a"]))
		require.Nil(main.t, conflict.Rows.Rows[1].Source)
		require.Nil(main.t, conflict.Rows.Rows[2].Base)
		rest := []string{"3 p main b", "4 q dev b"}
		main.fork("s").merges(dev, main.prefer(client.Source), append(rest, "1 p dev b", "5 p dev b")...)
		main.fork("t").merges(dev, main.prefer(client.Target), append(rest, "1 p main b", "2 p main b", "5 q main b")...)
		main.merges(dev, main.prefer(client.Both), append(rest, "1 p dev b", "1 p main b", "2 p main b", "5 p dev b", "5 q main b")...)
	})
	eachLayout(t, server, "a key that repeats, and one that is misspelt", keyed, func(main, dev cells) {
		dev.update("1 p dev b")
		main.update("2 p main b")
		conflict := main.conflicts(dev, main.key("part"), "its key (part) is not unique")
		require.Equal(main.t, []string{"base 1 a, base 2 a, source 1 dev, target 2 main"}, shownOf(conflict))
		_, err := main.merge(dev, main.key("idd"))
		require.ErrorContains(main.t, err, "no column idd")

		main.update("1 p main b")
		dev.insert("9 p x b", "9 p x b", "9 p x b")
		conflict = main.conflicts(dev, client.MergeOptions{ConflictRows: 1}, "its key (id) is not unique")
		require.Equal(main.t, []string{"source 9 x, source 9 x"}, shownOf(conflict))
	})
	eachLayout(t, server, "a change that was picked, and then undone or merged by cells", keyed, func(main, dev cells) {
		start := dev.server.Head(dev.branch).ID
		dev.update("1 p dev b")
		main.update("1 p a main")
		picked, err := main.server.API.CherryPick(main.t.Context(), client.CherryPickRequest{Commit: start + ".." + dev.branch, Branch: main.branch})
		require.NoError(main.t, err)
		dev.fork("back").merges(main, asItIs, "1 p dev main", "2 p a b", "3 p a b", "4 q a b")
		_, err = main.server.API.Revert(main.t.Context(), client.RevertRequest{Commit: picked.Commit.ID, Branch: main.branch})
		require.NoError(main.t, err)
		dev.update("2 p dev b")
		main.merges(dev, asItIs, "1 p dev main", "2 p dev b", "3 p a b", "4 q a b")
	})
	eachLayout(t, server, "branches that merged from each other at the same time", keyed, func(main, dev cells) {
		dev.update("1 p dev b")
		main.update("2 p main b")
		earlier := main.fork("earlier")
		main.merges(dev, asItIs, "1 p dev b", "2 p main b", "3 p a b", "4 q a b")
		dev.merges(earlier, asItIs, "1 p dev b", "2 p main b", "3 p a b", "4 q a b")
		dev.update("2 p again b")
		main.Delete(1)
		main.merges(dev, asItIs, "2 p again b", "3 p a b", "4 q a b")
	})
	eachLayout(t, server, "two merge bases that changed the same rows", keyed, func(main, dev cells) {
		dev.update("1 p dev b", "2 p dev b", "3 p dev b")
		main.update("1 p a main", "2 p main b")
		main.Delete(3)
		earlier := main.fork("earlier")
		main.merges(dev, main.prefer(client.Target), "1 p dev main", "2 p main b", "4 q a b")
		dev.merges(earlier, main.prefer(client.Target), "1 p dev main", "2 p dev b", "3 p dev b", "4 q a b")
		dev.update("1 p dev again")
		require.EqualValues(main.t, 2, main.conflicts(dev, main.prefer(client.Both), "merge bases disagree on those rows").Rows.Count)
		main.merges(dev, main.prefer(client.Source), "1 p dev again", "2 p dev b", "3 p dev b", "4 q a b")
	})
}

func TestRowsWithoutAKey(t *testing.T) {
	server := stack.New(t)
	server.REST("main").CreateNamespace("db")
	eachLayout(t, server, "both update", nil, func(main, dev cells) {
		dev.update("1 p dev b")
		main.update("2 p main b")
		require.Contains(main.t, main.conflicts(dev, asItIs, "both updated").Hint, "--key "+main.table+"=id,")
		many := dev.fork("many")
		many.insert("0 p dev b")
		require.Regexp(main.t, `^\[source [01] dev target 2 main]$`, fmt.Sprint(shownOf(main.conflicts(many, client.MergeOptions{ConflictRows: 2}, "both updated"))))
		want := []string{"1 p dev b", "2 p main b", "3 p a b", "4 q a b"}
		main.fork("b").merges(dev, main.prefer(client.Both), want...)
		main.merges(dev, main.key("id"), want...)
	})
	eachLayout(t, server, "both remove a row", nil, func(main, dev cells) {
		changer := dev.fork("changer")
		changer.insert("7 p a b")
		changer.update("1 q dev b")
		dev.Delete(1).Delete(2)
		main.Delete(1)
		conflict := main.conflicts(changer, asItIs, "both removed or changed the same 1 row")
		require.Equal(main.t, []string{"base 1 a, source 1 dev"}, shownOf(conflict))
		main.merges(dev, asItIs, "3 p a b", "4 q a b")
	})
	eachLayout(t, server, "one load runs twice", nil, func(main, dev cells) {
		dev.insert("5 p a b", "6 p a b")
		main.insert("5 p a b", "7 p a b")
		conflict := main.conflicts(dev, asItIs, "both added the same 1 row")
		require.JSONEq(main.t, "5", string(conflict.Rows.Rows[0].Source["id"]))
		once := []string{"1 p a b", "2 p a b", "3 p a b", "4 q a b", "5 p a b", "6 p a b", "7 p a b"}
		main.fork("b").merges(dev, main.prefer(client.Both), append(once, "5 p a b")...)
		events := main.fork("events")
		open(main.t, main.server, events.branch, strings.Split(main.table, ".")).set("tarn.merge.equal-rows", "keep")
		events.merges(dev, asItIs, append(once, "5 p a b")...)
		require.Contains(main.t, main.merges(dev, main.prefer(client.Source), once...), "it has no key")
		dev.insert("8 p a b")
		dev.merges(main, asItIs, append(once, "8 p a b")...)
	})
	eachLayout(t, server, "a partition is emptied", nil, func(main, dev cells) {
		dev.Delete(4)
		main.insert("5 q a b")
		main.conflicts(dev, asItIs, dev.branch+" replaced or emptied part=q")
		main.merges(dev, main.key("id"), "1 p a b", "2 p a b", "3 p a b", "5 q a b")
	})
	eachLayout(t, server, "a picked row that the target has changed does not come again", nil, func(main, dev cells) {
		picked := dev.insert("5 p a b")
		dev.Delete(1)
		_, err := main.server.API.CherryPick(main.t.Context(), client.CherryPickRequest{Commit: picked, Branch: main.branch})
		require.NoError(main.t, err)
		main.update("5 p main b")
		main.merges(dev, asItIs, "2 p a b", "3 p a b", "4 q a b", "5 p main b")
	})
	eachLayout(t, server, "two merge bases that both updated", nil, func(main, dev cells) {
		dev.update("1 p dev b")
		main.update("2 p main b")
		earlier, all := main.fork("earlier"), []string{"1 p dev b", "2 p main b", "3 p a b", "4 q a b"}
		main.merges(dev, main.key("id"), all...)
		dev.merges(earlier, main.key("id"), all...)
		dev.Delete(4)
		require.Contains(main.t, main.conflicts(dev, asItIs, "their merge bases disagree").Hint, "--key")
		main.merges(dev, main.key("id"), all[:3]...)
	})
	eachLayout(t, server, "a picked row that two merge bases have", nil, func(main, dev cells) {
		picked := dev.insert("5 p a b")
		_, err := main.server.API.CherryPick(main.t.Context(), client.CherryPickRequest{Commit: picked, Branch: main.branch})
		require.NoError(main.t, err)
		dev.insert("6 p a b")
		main.insert("7 p a b")
		earlier, all := main.fork("earlier"), []string{"1 p a b", "2 p a b", "3 p a b", "4 q a b", "5 p a b", "6 p a b", "7 p a b"}
		main.merges(dev, asItIs, all...)
		dev.merges(earlier, asItIs, all...)
		dev.insert("5 p a b")
		main.merges(dev, asItIs, append(all, "5 p a b")...)
	})
	eachLayout(t, server, "a bad append goes after a compaction and an update", nil, func(main, _ cells) {
		bad := main.insert("5 p bad b", "1 p a b")
		main.compact()
		main.update("2 p main b")
		for range 2 {
			_, err := main.server.API.Revert(main.t.Context(), client.RevertRequest{Commit: bad, Branch: main.branch})
			require.NoError(main.t, err)
			main.holds("1 p a b", "2 p main b", "3 p a b", "4 q a b")
		}
	})
}
