package files

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
)

// azureSettings says how to reach one account. With no key and no token, Azure's default credentials apply.
type azureSettings struct {
	endpoint string // empty for the public service; holds no secret
	key      string
	token    string // a shared access signature
}

// azureSettingsFor reads the variables of Azure's command line. They describe one account, and others don't get them.
func azureSettingsFor(account string) (settings azureSettings, err error) {
	fields, err := parseConnectionString(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"))
	if err != nil {
		return settings, err
	}
	named := cmp.Or(fields["accountname"], os.Getenv("AZURE_STORAGE_ACCOUNT"))
	if named != "" && named != account {
		return settings, nil
	}
	var query string
	if endpoint := cmp.Or(fields["blobendpoint"], os.Getenv("AZURE_STORAGE_SERVICE_ENDPOINT")); endpoint != "" {
		settings.endpoint, query, err = parseEndpoint("AZURE_STORAGE_SERVICE_ENDPOINT or BlobEndpoint", endpoint)
		if err != nil {
			return settings, err
		}
		if named == "" && !strings.Contains(settings.endpoint, "//"+account+".") &&
			!strings.HasSuffix(settings.endpoint, "/"+account) {
			return settings, fmt.Errorf("set AZURE_STORAGE_ACCOUNT to the account that %s serves", settings.endpoint)
		}
	}
	settings.key = cmp.Or(fields["accountkey"], os.Getenv("AZURE_STORAGE_KEY"))
	token := cmp.Or(fields["sharedaccesssignature"], os.Getenv("AZURE_STORAGE_SAS_TOKEN"), query)
	settings.token = strings.TrimSpace(strings.TrimPrefix(token, "?"))
	if strings.ContainsFunc(settings.token, func(r rune) bool { return r <= ' ' || r == '"' }) {
		return settings, errors.New("the Azure SAS token holds a space or a quote")
	}
	return settings, nil
}

// parseConnectionString returns the fields by their names in lower case.
func parseConnectionString(text string) (map[string]string, error) {
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, ";") {
		name, value, ok := strings.Cut(strings.TrimSpace(field), "=")
		if !ok && name != "" {
			return nil, errors.New("AZURE_STORAGE_CONNECTION_STRING must be Name=value pairs, separated by semicolons")
		}
		fields[strings.ToLower(name)] = value
	}
	if fields["usedevelopmentstorage"] != "" {
		return nil, errors.New(
			"UseDevelopmentStorage is not supported: give the emulator's AccountName, AccountKey and BlobEndpoint")
	}
	return fields, nil
}
