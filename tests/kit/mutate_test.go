//go:build kit

package kit

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of the mutations")
	rounds = flag.Int("rounds", 80, "tables and views to create and change with mutated requests")
)

// mutantsPerRequest go before each valid request, which moves the table on to the next state.
const mutantsPerRequest = 4

var (
	oddNumbers = strings.Fields(`0 1 2 3 4 7 9 11 -1 -2 999 1000 1001 2147483447 2147483647 2147483648 9223372036854775807
		-9223372036854775808 9223372036854775808 1.0 1.5 1e2 1e400`)
	oddValues = strings.Fields(`null true false {} [] [null] [1] [1,1] ["a"] {"a":null} {"a":1} 1 "1"`)
	oddTexts  = append(strings.Fields(`id ID point.x tags.element at at_day main MAIN tag branch append delete Append sql spark SPARK asc DESC nulls-last
		struct list map int long float double boolean string STRING date time timestamp timestamp_ns uuid binary unknown variant
		fixed[0] fixed[2147483648] decimal(38,0) decimal(39,2) decimal(2,4) decimal(0,0) geometry geometry() geometry(x) geography(a,b)
		identity void year hour Day bucket[0] bucket[2147483648] bucket[-1] truncate[0] truncate[1] zorder
		0 1 2 3 4 -1 1e3 14.2 NaN 0g =a2V5 a2V 2024-02-30 +12024-01-01 10:00 24:00:00 2024-02-29T10:00:00+01:00 1024-02-29T10:00:00+00:00 none é`), "", " ", "\x00")
	oddKeys = strings.Fields(`initial-default write-default doc source-ids source-id field-id schema-id key-id manifests parent-snapshot-id sequence-number
		first-row-id added-rows min-snapshots-to-keep max-snapshot-age-ms identifier-field-ids properties operation format-version snapshot-id extra`)
)

type mutator struct{ *rand.Rand }

func pick[T any](m mutator, from []T) T { return from[m.IntN(len(from))] }

// like mostly keeps a value's type, since most changes of type are refused at once.
func (m mutator) like(old any) any {
	_, isText := old.(string)
	_, isNumber := old.(float64)
	switch choice := m.IntN(12); {
	case choice == 0 || isText && choice > 2:
		return pick(m, oddTexts)
	case choice == 1 || isNumber && choice > 2:
		return json.RawMessage(pick(m, oddNumbers))
	}
	return json.RawMessage(pick(m, oddValues))
}

// edits lists a random way to change each part of a decoded JSON value.
func (m mutator) edits(value any, set func(any)) (edits []func()) {
	switch value := value.(type) {
	case object:
		edits = append(edits, func() { value[pick(m, oddKeys)] = m.like(pick(m, []any{"", 0.0, nil})) })
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key != "action" {
				edits = append(edits, pick(m, []func(){func() { delete(value, key) }, func() { value[key] = m.like(value[key]) }}))
				edits = append(edits, m.edits(value[key], func(v any) { value[key] = v })...)
			}
		}
	case []any:
		for i := range value {
			edits = append(edits, pick(m, []func(){
				func() { set(append(slices.Clone(value), value[i])) },
				func() { set(slices.Delete(slices.Clone(value), i, i+1)) },
			}))
			edits = append(edits, m.edits(value[i], func(v any) { value[i] = v })...)
		}
	default:
		edits = append(edits, func() { set(m.like(value)) })
	}
	return edits
}

func (m mutator) mutate(t *testing.T, request object) []byte {
	data, err := json.Marshal(request)
	require.NoError(t, err)
	mutant := parse[object]("%s", data)
	edits := m.edits(mutant, nil)
	for range 1 + m.IntN(3)/2 {
		pick(m, edits)()
	}
	data, err = json.Marshal(mutant)
	require.NoError(t, err)
	return data
}

func TestJavaReadsWhateverIsAccepted(t *testing.T) {
	rest := serve(t).REST("main")
	m := mutator{rand.New(rand.NewPCG(*seed, 0))}
	var samples []sample
	sent, accepted := 0, 0
	for round := range *rounds {
		namespace := fmt.Sprint("round", round)
		rest.CreateNamespace(namespace)
		class, path := "LoadViewResponse", stack.NamespacePath(namespace)+"/views"
		create, commits := createView, viewUpdates()
		if format := round % 4; format > 0 {
			class, path = "LoadTableResponse", stack.NamespacePath(namespace)+"/tables"
			create, commits = func(name string) object { return createTable(name, format) }, tableUpdates(format)
			// Removals meet a table in any state.
			m.Shuffle(len(commits)-4, func(i, j int) { commits[4+i], commits[4+j] = commits[4+j], commits[4+i] })
		}
		send := func(path string, body any) bool {
			reply := rest.Do(http.MethodPost, path, body)
			origin := fmt.Sprintf("%s with %s", path, body)
			require.Less(t, reply.Status, 500, "%s: %s", origin, reply.Body)
			if reply.Status == http.StatusOK {
				samples = append(samples, sample{class, reply.Body, origin})
			}
			return reply.Status == http.StatusOK
		}
		sendMutant := func(path string, request object) {
			if sent++; send(path, m.mutate(t, request)) {
				accepted++
			}
		}
		for i := range mutantsPerRequest {
			sendMutant(path, create(fmt.Sprint("mutant", i)))
		}
		require.True(t, send(path, create("t")))
		for _, updates := range commits {
			request := object{"requirements": []object{}, "updates": updates}
			for range mutantsPerRequest {
				sendMutant(path+"/t", request)
			}
			send(path+"/t", request)
		}
	}
	t.Logf("seed %d: %d of %d mutants were accepted", *seed, accepted, sent)
	require.Greater(t, accepted, sent/10, "too few mutants are accepted to show much")
	requireJavaParses(t, samples, "--files")
}
