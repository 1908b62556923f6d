package merge_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// This file follows hints as a user does: by their text alone. hints_test.go has the conflicts.

// hintCase is a conflict, and what each way out that its hint names must lead to.
type hintCase struct {
	name string
	// both runs before dev is forked. A merge brings what source does on dev, and a revert undoes what it does on main.
	both, source, target func(cells)
	// command is merge, which is the default, cherry-pick or revert.
	command string
	options client.MergeOptions
	reason  string
	// columns stands for COLUMNS, and mend does what a hint says in prose, on a branch that it names.
	columns string
	mend    func(cells)
	// read is what wants are compared with. By default that is tablesOf.
	read func(cells) string
	// wants has every way out, by the label that waysIn gives it.
	wants map[string]string
}

// way is one way out of a conflict.
type way struct {
	label string
	// mended are the branches to mend first.
	mended  []string
	options client.MergeOptions
	restore *client.RestoreRequest
	isRedo  bool
}

const shellWord = `(?:'[^']*'|\\')+|\w+(?:[.,]\w+)*`

var (
	flagPattern    = regexp.MustCompile(`--(\w+) (` + shellWord + `)=(` + shellWord + `)`)
	flagsPattern   = regexp.MustCompile(`(?:` + flagPattern.String() + ` ?)+`)
	restorePattern = regexp.MustCompile("`tarn restore (" + shellWord + ") --from (\\w+) --on (\\w+)`")
	redoPattern    = regexp.MustCompile(`[Rr]edo the change on a fresh branch of (\w+)`)
	// A step in prose names one or two branches. Flags that follow "and" in its sentence belong to it.
	mendPattern = regexp.MustCompile(`(?:(?:[Ss]et the property \S+|drop the column|[Rr]ename the one|[Cc]reate the namespace|` +
		`Recreate the view) on|drop or move what) (\w+)(?: and (main\w+))?(?:[^.]*, and [a-z ]+(--\S+ \S+\w))?|Put the missing files back`)
)

// unquoted asks a shell what it makes of a word.
func unquoted(t *testing.T, word string) string {
	if !strings.Contains(word, "'") {
		return word
	}
	text, err := exec.CommandContext(t.Context(), "sh", "-c", "printf %s "+word).Output()
	require.NoError(t, err)
	return string(text)
}

func (h hintCase) wayOf(t *testing.T, flags string) way {
	w := way{options: client.MergeOptions{Take: map[string]client.Side{}, Prefer: map[string]client.Side{}, Key: map[string][]string{}}}
	for _, flag := range flagPattern.FindAllStringSubmatch(flags, -1) {
		name, value := unquoted(t, flag[2]), unquoted(t, flag[3])
		w.label = strings.TrimSpace(w.label + " " + flag[1] + " " + value)
		switch flag[1] {
		case "take":
			w.options.Take[name] = client.Side(value)
		case "prefer":
			w.options.Prefer[name] = client.Side(value)
		case "key":
			w.options.Key[name] = strings.Split(strings.ReplaceAll(value, "COLUMNS", h.columns), ",")
		}
	}
	return w
}

// waysIn takes a hint apart, and requires that it has no flag or command besides.
func (h hintCase) waysIn(t *testing.T, hint string) map[string]way {
	ways := map[string]way{}
	for _, match := range mendPattern.FindAllStringSubmatch(hint, -1) {
		w := h.wayOf(t, match[3])
		w.mended = slices.DeleteFunc(match[1:3], func(branch string) bool { return branch == "" })
		ways["mend"] = w
	}
	hint = mendPattern.ReplaceAllString(hint, "")
	for _, flags := range flagsPattern.FindAllString(hint, -1) {
		w := h.wayOf(t, flags)
		ways[w.label] = w
	}
	if match := restorePattern.FindStringSubmatch(hint); match != nil {
		ways["restore"] = way{restore: &client.RestoreRequest{Name: unquoted(t, match[1]), From: match[2], Branch: match[3]}}
	}
	if redoPattern.MatchString(hint) {
		ways["redo"] = way{isRedo: true}
	}
	require.NotRegexp(t, "--|`", flagsPattern.ReplaceAllString(restorePattern.ReplaceAllString(hint, ""), ""))
	return ways
}

// run has the conflict happen on branches that end in a suffix, and takes each way out on forks of them.
func (h hintCase) run(t *testing.T, root *stack.Server, suffix string) {
	server := *root
	server.Client = stack.Connect(t, root.URL)
	main := cells{t: t, server: &server, branch: "main", table: "db.t"}.on("main" + suffix)
	do := func(step func(cells), c cells) {
		if step != nil {
			step(c)
		}
	}
	do(h.both, main)
	dev, changed := main.on("dev"+suffix), main
	if h.command != "revert" {
		changed = dev
	}
	start := server.Head(changed.branch).ID
	do(h.source, changed)
	commits := start + ".." + server.Head(changed.branch).ID
	do(h.target, main)
	command := func(main, dev cells, options client.MergeOptions) (err error) {
		switch h.command {
		case "revert":
			_, err = server.API.Revert(t.Context(), client.RevertRequest{Commit: commits, Branch: main.branch, MergeOptions: options})
		case "cherry-pick":
			_, err = server.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: commits, Branch: main.branch, MergeOptions: options})
		default:
			_, err = main.merge(dev, options)
		}
		return err
	}

	err := command(main, dev, h.options)
	require.True(t, client.IsConflict(err), "no conflict: %v", err)
	refusal, _ := errors.AsType[*client.Error](err)
	require.Len(t, refusal.Conflicts, 1)
	conflict := refusal.Conflicts[0]
	t.Log(conflict.Reason + ". " + conflict.Hint)
	require.Contains(t, conflict.Reason, h.reason)
	ways := h.waysIn(t, conflict.Hint)
	require.ElementsMatch(t, slices.Collect(maps.Keys(h.wants)), slices.Collect(maps.Keys(ways)))

	// Backward, so that the takes are tried before a mend has put a file back.
	for i, label := range slices.Backward(slices.Sorted(maps.Keys(ways))) {
		w, target, source := ways[label], main.fork(fmt.Sprint("way", i)), dev.fork(fmt.Sprint("way", i))
		forks := map[string]cells{main.branch: target, dev.branch: source}
		if label == "mend" && len(w.mended) == 0 {
			h.mend(source)
		}
		for _, branch := range w.mended {
			require.Contains(t, forks, branch)
			h.mend(forks[branch])
		}
		switch {
		case w.restore != nil:
			w.restore.Branch = forks[w.restore.Branch].branch
			_, err = server.API.Restore(t.Context(), *w.restore)
		case w.isRedo:
			fresh := target.fork("fresh")
			h.source(fresh)
			_, err = target.merge(fresh, h.options)
		default:
			err = command(target, source, w.options)
		}
		require.NoError(t, err, label)
		read := tablesOf
		if h.read != nil {
			read = h.read
		}
		require.Equal(t, h.wants[label], read(target), label)
	}
}

// on forks a branch of just that name.
func (c cells) on(branch string) cells {
	c.server.Branch(branch, c.branch)
	c.branch = branch
	return c.named(c.table)
}

func (c cells) named(table string) cells {
	c.table, c.Rows = table, c.server.Rows(c.branch, table)
	return c
}

func (c cells) rest() *stack.REST { return c.server.REST(c.branch) }

// tablesOf spells the tables of a branch as in "db.t(1a 2dev)": of each row its id and its column a.
func tablesOf(c cells) string {
	var tables []string
	for _, entry := range stack.Collect(c.t, c.server.API.Tables(c.t.Context(), c.branch, "")) {
		rows := c.named(strings.Join(entry.Path, ".")).Read("id", "a")
		spelled := strings.NewReplacer(" ", "", ",", " ").Replace(strings.Join(rows, ","))
		tables = append(tables, entry.Name+"("+spelled+")")
	}
	return cmp.Or(strings.Join(tables, " "), "nothing")
}
