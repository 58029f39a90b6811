package harness

import (
	"context"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"

	"github.com/tailrace-logs/tailrace/tests/servers"
)

// FolderArchive is the config of an archive in the rig's folder, to which further keys may be appended.
const FolderArchive = "archive:\n  url: file://$DIR/archive\n"

// NoCloud keeps a program from looking for a cloud's metadata. Every Program has it in its environment.
var NoCloud = []string{"AWS_EC2_METADATA_DISABLED=true", "AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:0"}

// ArchivedFiles gives the paths of the objects in a folder, each partition's in order.
func (r *Rig) ArchivedFiles(dir string) (paths []string) {
	// A folder that does not exist has none.
	_ = filepath.WalkDir(r.Path(dir), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".zst") {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// WaitForArchive returns once the archive's group has committed all that the topic holds.
func (r *Rig) WaitForArchive() {
	r.T.Helper()
	r.WaitFor("the archive", func() bool {
		ends, _ := r.Ends(r.Topic)
		commits, err := r.Admin().FetchOffsets(context.Background(), r.Group+"-archive")
		done := err == nil
		for _, end := range ends.Sorted() {
			commit, _ := commits.Lookup(end.Topic, end.Partition)
			done = done && commit.At == end.At
		}
		return done
	})
}

// Bucket is a rig's prefix on the S3 server of `make up`.
type Bucket struct {
	// Link stands between the programs and the server.
	Link *Link
	// Config is the archive section.
	Config string

	rig    *Rig
	client *minio.Client
	prefix string
}

var startingS3 sync.Mutex

// Bucket starts the server if it does not run, and deletes the objects under the prefix at the end.
func (r *Rig) Bucket(prefix string) *Bucket {
	r.T.Helper()
	startingS3.Lock()
	defer startingS3.Unlock()
	server := servers.FromEnvironment().S3()
	r.Must(server.Start(context.Background()))
	client, err := servers.S3Client(server.Address)
	r.Must(err)
	b := &Bucket{Link: NewLink(r.T, Listen(r.T), server.Address), rig: r, client: client, prefix: r.Prefix + "/" + prefix}
	b.Config = "archive: {" + servers.S3Keys(b.Link.Address(), b.prefix) + "}"
	r.T.Cleanup(func() {
		for o := range b.objects() {
			_ = client.RemoveObject(context.Background(), servers.S3Bucket, o.Key, minio.RemoveObjectOptions{}) // What stays behind harms no other test.
		}
	})
	return b
}

func (b *Bucket) objects() iter.Seq[minio.ObjectInfo] {
	return b.client.ListObjectsIter(context.Background(), servers.S3Bucket, minio.ListObjectsOptions{Prefix: b.prefix + "/", Recursive: true})
}

// Download copies the objects to a folder, in place of what that held, and gives ArchivedFiles of it.
func (b *Bucket) Download(dir string) []string {
	r := b.rig
	r.T.Helper()
	r.Must(os.RemoveAll(r.Path(dir)))
	for o := range b.objects() {
		r.Must(o.Err)
		r.Must(b.client.FGetObject(context.Background(), servers.S3Bucket, o.Key, filepath.Join(r.Path(dir), strings.TrimPrefix(o.Key, b.prefix)), minio.GetObjectOptions{}))
	}
	return r.ArchivedFiles(dir)
}
