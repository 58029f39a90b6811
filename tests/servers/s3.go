package servers

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// What the S3 server has, and whom it lets in.
const (
	S3Bucket    = "tailrace"
	S3AccessKey = "tailrace"
	S3SecretKey = "tailrace-test-secret"
	// S3Reader has the same secret, and may only list and read.
	S3Reader = "reader"

	seaweedFS = "seaweedfs=4.18"
	// s3Ports is the first of the eight ports that SeaweedFS takes in a set, and that of its S3 API.
	s3Ports = 330
)

// S3 is SeaweedFS, with the bucket S3Bucket.
func (s Set) S3() *Server {
	server := &Server{Name: "SeaweedFS", Address: s.address(s3Ports), Dir: filepath.Join(s.Dir(), "seaweedfs")}
	server.command = func(ctx context.Context) (*exec.Cmd, error) {
		bin, err := condaPrograms(ctx, seaweedFS)
		if err != nil {
			return nil, err
		}
		args := []string{
			"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0",
			"-master.volumeSizeLimitMB=1024", "-volume.max=100", "-volume.minFreeSpace=64MiB", "-master.electionTimeout=1s",
			"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
		}
		for i, part := range []string{"s3", "filer", "volume", "master"} {
			args = append(args, fmt.Sprintf("-%s.port=%d", part, s.Ports+s3Ports+2*i), fmt.Sprintf("-%s.port.grpc=%d", part, s.Ports+s3Ports+2*i+1))
		}
		const identity = `{"name": %[1]q, "credentials": [{"accessKey": %[1]q, "secretKey": %q}], "actions": [%s]}`
		return exec.Command(filepath.Join(bin, "weed"), args...), writeFiles(server.Dir, map[string]string{"s3.json": `{"identities": [` +
			fmt.Sprintf(identity, S3AccessKey, S3SecretKey, `"Admin"`) + "," + fmt.Sprintf(identity, S3Reader, S3SecretKey, `"Read", "List"`) + "]}"})
	}
	server.ready = func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		client, err := S3Client(server.Address)
		if err != nil {
			return err
		}
		// The write shows whether there is a bucket, and whether the volumes are back.
		_ = client.MakeBucket(ctx, S3Bucket, minio.MakeBucketOptions{})
		const size = 1 << 10
		_, err = client.PutObject(ctx, S3Bucket, "ready", strings.NewReader(strings.Repeat("x", size)), size, minio.PutObjectOptions{})
		return err
	}
	return server
}

// S3Client logs in at a HOST:PORT. With its keys and region given, it asks no other address.
func S3Client(address string) (*minio.Client, error) {
	return minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(S3AccessKey, S3SecretKey, ""), Region: "us-east-1", MaxRetries: 1})
}

// S3Keys gives the keys of the archive section, to go between braces, for a prefix on the server that a HOST:PORT leads to.
func S3Keys(address, prefix string) string {
	return fmt.Sprintf(`url: "s3://%s/%s", endpoint: "http://%s", region: us-east-1, access_key_id: %s, secret_access_key: %s`, S3Bucket, prefix, address, S3AccessKey, S3SecretKey)
}
