package merge_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const (
	keyProperty   = "tarn.merge.key"
	equalProperty = "tarn.merge.equal-rows"
	hintColumns   = "id long, part string, a string, b string"
)

type wants = map[string]string

func TestEveryHintWorks(t *testing.T) {
	server := stack.New(t)
	server.REST("main").CreateNamespace("db")
	// Every case starts from this table.
	cells{t: t, server: server, branch: "main"}.named("db.t").Create(hintColumns).
		Append(`{"id":1,"part":"p","a":"a","b":"b"},{"id":2,"part":"p","a":"a","b":"b"}`)
	for i, test := range slices.Concat(rowHints(), settingHints(), entryHints(), viewHints(), revertHints(), hiveHints()) {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(t, server, fmt.Sprint(i))
		})
	}
}

func inTurn(steps ...func(cells)) func(cells) {
	return func(c cells) {
		for _, step := range steps {
			step(c)
		}
	}
}

func inserts(rows ...string) func(cells) { return func(c cells) { c.insert(rows...) } }
func updates(rows ...string) func(cells) { return func(c cells) { c.update(rows...) } }
func drops(name string) func(cells)      { return func(c cells) { c.rest().Drop(name) } }
func renames(from, to string) func(cells) {
	return func(c cells) { c.rest().Rename(from, to) }
}

func sets(key, value string) func(cells) {
	return func(c cells) { c.rest().Update(c.table, stack.SetProperties(key, value)).OK() }
}

func creates(name, row string) func(cells) {
	return func(c cells) {
		c.named(name).Create(hintColumns)
		c.named(name).insert(row)
	}
}

func dropsColumn(c cells) {
	c.Alter(func(u *table.UpdateSchema) { u.DeleteColumn([]string{"b"}) })
}

func replacesWith(rows ...string) func(cells) {
	return func(c cells) {
		c.rest().Update(c.table, stack.Object{"action": "remove-snapshot-ref", "ref-name": "main"}).OK()
		c.insert(rows...)
	}
}

// fileOf returns the path of a partition's only data file.
func fileOf(c cells, part string) string {
	tasks, err := c.Load().Scan().PlanFiles(c.t.Context())
	require.NoError(c.t, err)
	i := slices.IndexFunc(tasks, func(task table.FileScanTask) bool { return task.File.Partition()[1000] == part })
	return stack.LocalPath(tasks[i].File.FilePath())
}

func rowHints() []hintCase {
	byID := client.MergeOptions{Key: map[string][]string{"db.t": {"id"}}}
	return []hintCase{{
		name:   "both update without a key",
		source: updates("1 p dev b"), target: updates("2 p main b"), reason: "both updated", mend: sets(keyProperty, "id"),
		wants: wants{
			"key id": "db.t(1dev 2main)", "mend": "db.t(1dev 2main)", "prefer both": "db.t(1dev 2main)", "redo": "db.t(1dev 2main)",
			"take source": "db.t(1dev 2a)", "take target": "db.t(1a 2main)",
		},
	}, {
		name:    "one cell differs, by a key that was given",
		options: byID, source: inTurn(updates("1 p dev b"), inserts("3 q dev b")), target: updates("1 p main b", "2 p main b"),
		reason: "in different ways",
		wants: wants{
			"key id prefer source": "db.t(1dev 2main 3dev)", "key id prefer target": "db.t(1main 2main 3dev)", "redo": "db.t(1dev 2main 3dev)",
			"take source": "db.t(1dev 2a 3dev)", "take target": "db.t(1main 2main)",
		},
	}, {
		name: "the key repeats",
		both: sets(keyProperty, "part"), source: updates("1 p dev b"), target: updates("2 p main b"), reason: "is not unique", columns: "id",
		wants: wants{
			"key COLUMNS": "db.t(1dev 2main)", "prefer source": "db.t(1dev 2a)", "prefer target": "db.t(1a 2main)", "redo": "db.t(1dev 2main)",
			"take source": "db.t(1dev 2a)", "take target": "db.t(1a 2main)",
		},
	}, {
		name:   "one load ran twice, and the source refuses that in so many words",
		source: inTurn(sets(equalProperty, "refuse"), inserts("3 p x b")), target: inserts("3 p x b", "4 p main b"),
		reason: "both added the same", mend: sets(equalProperty, "keep"),
		wants: wants{
			"prefer source": "db.t(1a 2a 3x 4main)", "prefer both": "db.t(1a 2a 3x 3x 4main)", "mend": "db.t(1a 2a 3x 3x 4main)",
			"redo": "db.t(1a 2a 3x 3x 4main)", "take source": "db.t(1a 2a 3x)", "take target": "db.t(1a 2a 3x 4main)",
		},
	}, {
		name:   "one update ran twice",
		source: updates("1 p x b"), target: inTurn(updates("1 p x b"), sets("x", "main")), reason: "both added the same",
		wants: wants{
			"prefer source": "db.t(1x 2a)", "prefer both": "db.t(1x 1x 2a)", "redo": "db.t(1x 2a)",
			"take source": "db.t(1x 2a)", "take target": "db.t(1x 2a)",
		},
	}, {
		name:   "both change one row without a key",
		source: updates("1 p x b"), target: updates("1 p a main"), reason: "both removed or changed", mend: sets(keyProperty, "id"),
		wants: wants{
			"key id": "db.t(1x 2a)", "mend": "db.t(1x 2a)", "prefer both": "db.t(1a 1x 2a)", "redo": "db.t(1x 2a)",
			"take source": "db.t(1x 2a)", "take target": "db.t(1a 2a)",
		},
	}, {
		name: "a partition is emptied",
		both: inserts("3 q a b"), source: func(c cells) { c.Delete(3) }, target: inserts("4 q main b"),
		reason: "replaced or emptied", mend: sets(keyProperty, "id"),
		wants: wants{
			"key id": "db.t(1a 2a 4main)", "mend": "db.t(1a 2a 4main)", "prefer both": "db.t(1a 2a 4main)", "redo": "db.t(1a 2a 4main)",
			"take source": "db.t(1a 2a)", "take target": "db.t(1a 2a 3a 4main)",
		},
	}, {
		name:   "the table is replaced",
		source: replacesWith("1 p dev b"), target: inserts("3 p main b"), reason: "replaced it", columns: "id",
		wants: wants{"key COLUMNS": "db.t(1dev 3main)", "redo": "db.t(1dev)", "take source": "db.t(1dev)", "take target": "db.t(1a 2a 3main)"},
	}, {
		name:   "the table is replaced by one without a column, which no key helps",
		source: inTurn(replacesWith("1 p dev b"), dropsColumn), target: inserts("3 p main b"), reason: "replaced it",
		wants: wants{"redo": "db.t(1dev)", "take source": "db.t(1dev)", "take target": "db.t(1a 2a 3main)"},
	}, {
		name: "a file of the target is gone",
		both: sets(keyProperty, "id"), source: inserts("3 q dev b", "5 q dev b"), reason: "cannot be compared",
		target: func(c cells) {
			c.insert("4 q main b")
			require.NoError(c.t, os.Remove(fileOf(c, "q")))
		},
		read:  func(c cells) string { return c.Load().CurrentSnapshot().Summary.Properties["total-records"] },
		wants: wants{"prefer both": "5", "redo": "5", "take source": "4", "take target": "3"},
	}, lostFileHint()}
}

func lostFileHint() hintCase {
	var lost string
	return hintCase{
		name: "a file of the source is gone",
		both: sets(keyProperty, "id"),
		source: func(c cells) {
			c.insert("3 q dev b", "5 q dev b")
			lost = fileOf(c, "q")
			require.NoError(c.t, os.Rename(lost, lost+".away"))
		},
		target: inserts("4 q main b"), reason: "cannot be compared",
		mend:  func(c cells) { require.NoError(c.t, os.Rename(lost+".away", lost)) },
		wants: wants{"mend": "db.t(1a 2a 3dev 4main 5dev)", "take target": "db.t(1a 2a 4main)"},
	}
}

// settingHints ask for a change on the side that has caused the conflict, if that is a branch.
func settingHints() []hintCase {
	const merged, theirs, ours = "db.t(1a 2a 3dev 4main)", "db.t(1a 2a 3dev)", "db.t(1a 2a 4main)"
	source, target := inserts("3 p dev b"), inserts("4 p main b")
	badKey, goodKey := sets(keyProperty, "gone"), sets(keyProperty, "id")
	mended := wants{"mend": merged, "redo": merged, "take source": theirs, "take target": ours}
	// After the column has gone, a job writes the others.
	narrow := func(c cells) {
		if _, hasColumn := c.Load().Schema().FindFieldByName("b"); hasColumn {
			source(c)
		} else {
			c.Append(`{"id":3,"part":"p","a":"dev"}`)
		}
	}
	return []hintCase{
		{name: "a bad key on the target", source: source, target: inTurn(badKey, target), reason: keyProperty, mend: goodKey, wants: mended},
		{name: "a bad key on the source", source: inTurn(badKey, source), target: target, reason: keyProperty, mend: goodKey, wants: mended},
		{
			name:   "a bad value on both sides",
			source: inTurn(sets(equalProperty, "yes"), source), target: inTurn(sets(equalProperty, "yes"), target),
			options: client.MergeOptions{Key: map[string][]string{"db.t": {"id"}}},
			reason:  equalProperty, mend: sets(equalProperty, "keep"), wants: mended,
		},
		{
			name: "a bad key in a commit", command: "cherry-pick", source: inTurn(badKey, source), target: target, reason: keyProperty,
			columns: "id", wants: wants{"key COLUMNS": merged, "redo": merged, "take source": theirs, "take target": ours},
		},
		{name: "the target filled a dropped column", source: inTurn(source, dropsColumn), target: target, reason: "has filled", mend: dropsColumn, wants: mended},
		{
			name: "the source filled a dropped column", source: narrow, target: inTurn(target, dropsColumn), reason: "has filled",
			mend: dropsColumn, wants: mended,
		},
		{
			name: "a commit filled a dropped column", command: "cherry-pick", source: narrow, target: inTurn(target, dropsColumn),
			reason: "has filled", wants: wants{"redo": merged, "take source": theirs, "take target": ours},
		},
	}
}

func setsOwner(owner string) func(cells) {
	return func(c cells) {
		c.rest().Do(http.MethodPost, "/namespaces/ns/properties", stack.Object{"updates": stack.Object{"owner": owner}}).OK()
	}
}

func ownerOf(c cells) string {
	reply := c.rest().Do(http.MethodGet, "/namespaces/ns", nil)
	if reply.Status == http.StatusNotFound {
		return "gone"
	}
	var namespace struct{ Properties map[string]string }
	reply.Into(&namespace)
	return namespace.Properties["owner"]
}

func entryHints() []hintCase {
	const base, odd = "db.t(1a 2a)", "db.it's $(odd)"
	createNamespace := func(c cells) { c.rest().CreateNamespace("ns") }
	dropNamespace := func(c cells) { c.rest().Do(http.MethodDelete, "/namespaces/ns", nil).OK() }
	return []hintCase{{
		name:   "two tables with one name that needs quotes",
		source: creates(odd, "7 p dev b"), target: creates(odd, "8 p main b"), reason: "another table", mend: renames(odd, "db.u"),
		wants: wants{
			"mend":        "db.`it's $(odd)`(7dev) " + base + " db.u(8main)",
			"take source": "db.`it's $(odd)`(7dev) " + base, "take target": "db.`it's $(odd)`(8main) " + base,
		},
	}, {
		name:   "a table that conflicts makes way for another",
		source: inTurn(sets("x", "dev"), renames("db.t", "db.old"), creates("db.t", "7 p dev b")),
		target: inTurn(sets("x", "main"), inserts("3 p main b")), reason: "the property x",
		wants: wants{"redo": "db.old(1a 2a 3main) db.t(7dev)", "take source": "db.old(1a 2a) db.t(7dev)", "take target": "db.t(1a 2a 3main)"},
	}, {
		name:   "the source drops a changed table",
		source: drops("db.t"), target: inserts("3 p main b"), reason: "drops it",
		wants: wants{"redo": "nothing", "take source": "nothing", "take target": "db.t(1a 2a 3main)"},
	}, {
		name:   "the source changes a dropped table",
		source: inserts("3 p dev b"), target: drops("db.t"), reason: "dropped it",
		wants: wants{"take source": "db.t(1a 2a 3dev)", "take target": "nothing"},
	}, {
		name:   "a take would discard the target's work",
		source: inserts("3 p dev b"), reason: "set aside changes",
		target: func(main cells) {
			main.insert("4 p main b")
			dev := main
			dev.branch = strings.Replace(main.branch, "main", "dev", 1)
			_, err := dev.merge(main, client.MergeOptions{Take: map[string]client.Side{"db.t": client.Target}})
			require.NoError(main.t, err)
		},
		wants: wants{"redo": "db.t(1a 2a 3dev 4main)", "take source": "db.t(1a 2a 3dev)", "take target": "db.t(1a 2a 4main)"},
	}, {
		name: "the namespace is missing",
		both: createNamespace, source: creates("ns.u", "7 p dev b"), target: dropNamespace, reason: "does not have", mend: createNamespace,
		wants: wants{"mend": base + " ns.u(7dev)", "take source": base + " ns.u(7dev)", "take target": base},
	}, {
		name: "the source drops a namespace that is changed and in use",
		both: createNamespace, source: dropNamespace, target: inTurn(setsOwner("main"), creates("ns.u", "8 p main b")),
		reason: "drops it", mend: drops("ns.u"), read: ownerOf,
		wants: wants{"mend": "gone", "take target": "main"},
	}, {
		name: "a namespace's property",
		both: createNamespace, source: setsOwner("dev"), target: setsOwner("main"), reason: "the property owner", read: ownerOf,
		wants: wants{"redo": "dev", "take source": "dev", "take target": "main"},
	}}
}

// definesView creates or replaces db.v.
func definesView(sql string) func(cells) {
	return func(c cells) {
		c.rest().Do(http.MethodDelete, stack.ViewPath("db.v"), nil)
		c.rest().CreateView("db.v", sql)
	}
}

func queryOf(c cells) string {
	var view struct {
		Metadata struct {
			Versions []struct{ Representations []struct{ SQL string } }
		}
	}
	c.rest().Do(http.MethodGet, stack.ViewPath("db.v"), nil).Into(&view)
	return view.Metadata.Versions[0].Representations[0].SQL
}

func viewHints() (cases []hintCase) {
	const plain, byBranch, byCatalog = "SELECT * FROM db.t", `SELECT * FROM "db@other".t`, "SELECT * FROM lake_other.db.t"
	for _, command := range []string{"merge", "cherry-pick"} {
		other := "other" + strings.ReplaceAll(command, "-", "")
		sql := strings.Replace(byBranch, "other", other, 1)
		cases = append(cases, hintCase{
			name: command + " of a view that names a branch", command: command,
			both: func(c cells) { c.on(other) }, source: definesView(sql), reason: "names the branch",
			mend: definesView(plain), read: queryOf, wants: wants{"mend": plain, "take source": sql},
		}, hintCase{
			name: command + " of a view that was made in the catalog of a third branch", command: command,
			source: func(c cells) {
				third := c.fork("third")
				definesView(byCatalog)(third)
				_, err := c.server.API.Reset(c.t.Context(), client.ResetRequest{Branch: c.branch, To: third.branch})
				require.NoError(c.t, err)
			},
			reason: "the engine's catalog", mend: definesView(plain), read: queryOf, wants: wants{"mend": plain, "take source": byCatalog},
		})
	}
	return cases
}

func revertHints() []hintCase {
	return []hintCase{{
		name: "revert of an update that was updated again", command: "revert",
		both: sets(keyProperty, "id"), source: updates("1 p bad b"), target: updates("1 p worse b", "2 p later b"), reason: "in different ways",
		wants: wants{
			"prefer source": "db.t(1a 2later)", "prefer target": "db.t(1worse 2later)",
			"restore": "db.t(1a 2a)", "take target": "db.t(1worse 2later)",
		},
	}, {
		name: "revert of two tables, of which one conflicts", command: "revert",
		source: inTurn(sets("x", "bad"), creates("db.u", "7 p bad b")), target: inTurn(sets("x", "worse"), inserts("3 p later b")),
		reason: "the property x",
		wants:  wants{"restore": "db.t(1a 2a) db.u(7bad)", "take source": "db.t(1a 2a)", "take target": "db.t(1a 2a 3later)"},
	}, {
		name: "revert of a creation", command: "revert",
		source: creates("db.u", "7 p bad b"), target: func(c cells) { c.named("db.u").insert("8 p later b") }, reason: "drops it",
		wants: wants{"take source": "db.t(1a 2a)", "take target": "db.t(1a 2a) db.u(7bad 8later)"},
	}, {
		name: "revert to a version that has lost a file", command: "revert",
		both: inserts("3 q a b"), source: sets("x", "bad"), reason: "the property x",
		target: func(c cells) {
			lost := fileOf(c, "q")
			c.Delete(3)
			sets("x", "worse")(c)
			require.NoError(c.t, os.Remove(lost))
		},
		wants: wants{"take target": "db.t(1a 2a)"},
	}}
}

func (c cells) thrift() *stack.Thrift { return stack.DialThrift(c.t, c.server.ListenThrift(c.branch)) }

func hiveHints() []hintCase {
	create := func(c cells) {
		c.thrift().Do("create_function", metastore.Function{Database: "db", Name: "f", Class: "first"})
		c.thrift().Do("create_table", metastore.Table{Database: "db", Name: "h", Type: metastore.ManagedTable, Storage: metastore.Storage{
			Columns: []metastore.Column{{Name: "row", Type: "string"}}, InputFormat: "org.apache.hadoop.mapred.TextInputFormat",
		}})
	}
	share := func(c cells) {
		c.thrift().Do("create_table", metastore.Table{Database: "db", Name: "h", Type: metastore.ExternalTable, Storage: metastore.Storage{
			Columns: []metastore.Column{{Name: "row", Type: "string"}}, InputFormat: "org.apache.hadoop.mapred.TextInputFormat",
			Location: "file://" + c.server.Config.Files.Warehouse + "/external/h",
		}, PartitionKeys: []metastore.Column{{Name: "p", Type: "string"}}})
	}
	tableOf := func(c cells) metastore.Table { return stack.Ask[metastore.Table](c.thrift(), "get_table", "db", "h") }
	addsColumn := func(c cells) {
		wider := tableOf(c)
		wider.Storage.Columns = append(wider.Storage.Columns, metastore.Column{Name: "x", Type: "int"})
		c.thrift().Do("alter_table", "db", "h", wider)
	}
	setsClass := func(class string) func(cells) {
		return func(c cells) { c.thrift().Do("alter_function", "db", "f", metastore.Function{Class: class}) }
	}
	classOf := func(c cells) string {
		return stack.Ask[metastore.Function](c.thrift(), "get_function", "db", "f").Class
	}
	folderOf := func(c cells) string { return stack.LocalPath(tableOf(c).Storage.Location) }
	writes := func(file string) func(cells) {
		return func(c cells) {
			folder := folderOf(c)
			require.NoError(c.t, os.MkdirAll(folder, 0o777))
			require.NoError(c.t, os.WriteFile(folder+"/"+file, []byte(file), 0o666))
			_, err := c.server.API.Record(c.t.Context(), client.RecordRequest{Branch: c.branch})
			require.NoError(c.t, err)
		}
	}
	empties := func(c cells) {
		folder := folderOf(c)
		require.NoError(c.t, errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o777)))
	}
	filesOf := func(c cells) string {
		files, err := os.ReadDir(folderOf(c))
		require.NoError(c.t, err)
		var names []string
		for _, file := range files {
			if !strings.ContainsAny(file.Name()[:1], "._") {
				names = append(names, file.Name())
			}
		}
		return strings.Join(names, " ")
	}
	return []hintCase{{
		name: "both write to a Hive table",
		both: create, source: writes("dev"), target: writes("main"), reason: "its files", read: filesOf,
		wants: wants{"prefer both": "dev main", "redo": "dev main", "take source": "dev", "take target": "main"},
	}, {
		name: "revert of a write to a Hive table", command: "revert",
		both: inTurn(create, writes("good")), source: writes("bad"), target: inTurn(empties, writes("later")), reason: "its files", read: filesOf,
		wants: wants{"restore": "good", "take target": "later"},
	}, {
		name: "revert of a column of a shared Hive table", command: "revert",
		both: share, source: addsColumn, reason: "not versioned",
		read:  func(c cells) string { return fmt.Sprint(len(tableOf(c).Storage.Columns)) },
		wants: wants{"restore": "1", "take target": "2"},
	}, {
		name: "revert of a function", command: "revert",
		both: create, source: setsClass("bad"), target: setsClass("worse"), reason: "the function", read: classOf,
		wants: wants{"take source": "first", "take target": "worse"},
	}}
}
