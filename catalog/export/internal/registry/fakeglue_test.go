package registry

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/glue"
)

// fakeGlue holds one table, enforces Glue's limits and fails on request, which moto does not.
type fakeGlue struct {
	mu         sync.Mutex
	table      *types.TableInput
	version    int
	partitions map[string]types.PartitionInput
	calls      []string
	// fail gives the error for a call, with values if it is one of a batch. "lost" applies the call and drops its reply.
	fail func(action string, values []string) string
}

type glueRequest struct {
	TableInput         *types.TableInput
	VersionID          *string `json:"VersionId"`
	NextToken          string
	PartitionInputList []types.PartitionInput
	Entries            []types.BatchUpdatePartitionRequestEntry
	PartitionsToDelete []types.PartitionInput
}

func startGlue(t *testing.T) (*fakeGlue, *Registry) {
	fake := &fakeGlue{fail: func(string, []string) string { return "" }}
	server := httptest.NewServer(fake)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_GLUE": server.URL, "AWS_REGION": "eu-west-1", "AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": t.TempDir() + "/none", "AWS_PROFILE": "",
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "",
	} {
		t.Setenv(name, value)
	}
	registry, err := OpenGlue(t.Context())
	require.NoError(t, err)
	registry.backoff = func(int) time.Duration { return 0 }
	return fake, registry
}

func (f *fakeGlue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var request glueRequest
	_ = json.NewDecoder(r.Body).Decode(&request)
	action := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue.")
	if !strings.HasPrefix(action, "Get") {
		f.calls = append(f.calls, action)
	}
	var reply any
	code := f.fail(action, nil)
	switch code {
	case "lost":
		f.apply(action, request)
		code = "InternalServiceException"
	case "":
		reply, code = f.apply(action, request)
	}
	if code != "" {
		w.WriteHeader(map[bool]int{true: http.StatusInternalServerError, false: http.StatusBadRequest}[code == "InternalServiceException"])
		reply = map[string]string{"__type": code, "message": "as the test says"}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (f *fakeGlue) apply(action string, request glueRequest) (reply any, code string) {
	switch {
	case action == "GetDatabase":
	case action == "CreateTable" && f.table != nil:
		return nil, glueExists
	case action == "CreateTable":
		f.table, f.partitions = request.TableInput, map[string]types.PartitionInput{}
	case f.table == nil:
		return nil, glueNotFound
	case action == "GetTable":
		return map[string]any{"Table": struct {
			*types.TableInput
			VersionID string `json:"VersionId"`
		}{f.table, strconv.Itoa(f.version)}}, ""
	case action == "UpdateTable" && request.VersionID != nil && *request.VersionID != strconv.Itoa(f.version):
		return nil, "ConcurrentModificationException"
	case action == "UpdateTable":
		f.table, f.version = request.TableInput, f.version+1
	case action == "DeleteTable":
		f.table, f.partitions = nil, nil
	case action == "GetPartitions":
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(f.partitions)), func(key string) bool { return key <= request.NextToken })
		var page []types.PartitionInput
		next := ""
		for _, next = range keys[:min(len(keys), 70)] {
			page = append(page, f.partitions[next])
		}
		return map[string]any{"Partitions": page, "NextToken": next}, ""
	default:
		return f.applyBatch(action, request)
	}
	return struct{}{}, ""
}

func (f *fakeGlue) applyBatch(action string, request glueRequest) (reply any, code string) {
	batch := slices.Concat(request.PartitionInputList, request.PartitionsToDelete)
	for _, entry := range request.Entries {
		batch = append(batch, *entry.PartitionInput)
	}
	if len(batch) > 100 || len(request.PartitionsToDelete) > 25 {
		return nil, "ValidationException"
	}
	var failures []any
	for _, partition := range batch {
		key := fmt.Sprint(partition.Values)
		_, exists := f.partitions[key]
		switch code = f.fail(action, partition.Values); {
		case code != "":
		case exists && action == "BatchCreatePartition":
			code = glueExists
		case !exists && action != "BatchCreatePartition":
			code = glueNotFound
		case action == "BatchDeletePartition":
			delete(f.partitions, key)
		default:
			f.partitions[key] = partition
		}
		if code != "" {
			failures = append(failures, map[string]any{
				"PartitionValues": partition.Values, "PartitionValueList": partition.Values, "ErrorDetail": map[string]string{"ErrorCode": code},
			})
		}
	}
	return map[string]any{"Errors": failures}, ""
}

// takeCalls returns the calls that could change something, since it was last asked.
func (f *fakeGlue) takeCalls() (calls []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	calls, f.calls = f.calls, nil
	return calls
}

func (f *fakeGlue) failWith(fail func(action string, values []string) string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fail = fail
}

func (f *fakeGlue) holds(t *testing.T, table *Table) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	require.Equal(t, table.Definition.Storage.Location, *f.table.StorageDescriptor.Location)
	require.NotContains(t, f.table.Parameters, offlineParameter)
	require.Len(t, f.partitions, len(table.Partitions))
	for _, partition := range table.Partitions {
		storage := glue.Storage(f.partitions[fmt.Sprint(partition.Values)].StorageDescriptor)
		require.Equal(t, partition.Location, storage.Location)
		require.Equal(t, table.Definition.Storage.Columns, storage.Columns)
	}
}
