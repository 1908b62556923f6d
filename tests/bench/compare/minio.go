package main

import (
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	bucket      = "lake"
	s3Warehouse = "s3://" + bucket + "/warehouse"
	s3Region    = "us-east-1"
	s3Key       = "tarn-test-key"
	s3Secret    = "tarn-test-secret"
)

// startMinIO starts a store with one empty bucket.
func startMinIO(p *part) (endpoint string, err error) {
	port := freePorts(1)[0]
	endpoint = httpURL(port)
	_, err = p.serve(answers(endpoint+"/minio/health/cluster"),
		[]string{"MINIO_ROOT_USER=" + s3Key, "MINIO_ROOT_PASSWORD=" + s3Secret, "MINIO_BROWSER=off", "MINIO_UPDATE=off"},
		"minio", "server", "--quiet", "--address", address(port), "objects")
	if err != nil {
		return "", err
	}
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, Region: s3Region, UsePathStyle: true, Credentials: credentials.NewStaticCredentialsProvider(s3Key, s3Secret, ""),
	})
	_, err = client.CreateBucket(p.ctx, &s3.CreateBucketInput{Bucket: new(bucket)})
	return endpoint, err
}

func s3Environment(endpoint string) []string {
	return []string{"AWS_ENDPOINT_URL=" + endpoint, "AWS_REGION=" + s3Region, "AWS_ACCESS_KEY_ID=" + s3Key, "AWS_SECRET_ACCESS_KEY=" + s3Secret}
}
