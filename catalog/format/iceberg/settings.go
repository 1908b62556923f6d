package iceberg

import "net/url"

// ClientSettings returns the properties with which Java's and PyIceberg's file readers find the
// server's object stores. They hold no credentials.
func (s *Service) ClientSettings() map[string]string {
	at, settings := s.files.Endpoints(), map[string]string{}
	if at.S3Region != "" {
		settings["client.region"], settings["s3.region"] = at.S3Region, at.S3Region
	}
	if at.S3URL != "" {
		settings["s3.endpoint"], settings["s3.path-style-access"] = at.S3URL, "true"
	}
	if at.GCSURL != "" {
		settings["gcs.service.host"] = at.GCSURL
	}
	if at.AzureAccount != "" {
		settings["adls.account-name"] = at.AzureAccount
	}
	if endpoint, err := url.Parse(at.AzureURL); err == nil && endpoint.Host != "" {
		for _, api := range []string{"blob", "dfs"} {
			// Java takes this "connection string" as the endpoint for locations that name the host.
			settings["adls.connection-string."+at.AzureAccount+"."+api+"."+at.AzureDomain] = at.AzureURL
			settings["adls."+api+"-storage-scheme"] = endpoint.Scheme
			settings["adls."+api+"-storage-authority"] = endpoint.Host
		}
	}
	return settings
}
