package plainjson

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type record struct {
	Text   string            `json:"t"`
	Number int32             `json:"n"`
	Texts  []string          `json:"a"`
	Pairs  map[string]string `json:"o"`
}

func scan(text string) (record, bool) {
	s := Scan(text)
	r := record{s.Expect(`{"t":`).Text(), s.Expect(`,"n":`).Positive(), s.Expect(`,"a":`).Texts(), s.Expect(`,"o":`).Pairs()}
	return r, s.Expect("}").IsDone()
}

func TestItAgreesWithEncodingJSONOrGivesUp(t *testing.T) {
	const plain = `{"t":"é","n":170,"a":["x",""],"o":{"k":"v","l":"w"}}`
	read, isDone := scan(plain)
	require.True(t, isDone)
	require.Equal(t, record{"é", 170, []string{"x", ""}, map[string]string{"k": "v", "l": "w"}}, read)

	for range 20 {
		rapid.Check(t, func(t *rapid.T) {
			from := rapid.IntRange(0, len(plain)).Draw(t, "from")
			to := min(len(plain), from+rapid.IntRange(0, 3).Draw(t, "length"))
			patch := rapid.SampledFrom([]string{"", `"`, `\`, `\"`, `\u0041`, ",", ":", "0", "-", "9999999999", ".5", "\n", "\xff", "k", "]", "}", " "}).Draw(t, "patch")
			text := plain[:from] + patch + plain[to:]
			if got, isDone := scan(text); isDone {
				var want record
				require.NoError(t, json.Unmarshal([]byte(text), &want))
				require.Equal(t, want, got)
			}
		})
	}
}
