// Command slows3 serves a copy of a folder as an S3 bucket on the loopback address, and is as slow
// to answer as a distant server. It prints its URL, and ends when its standard input does.
//
// It shares the cores with the program that is being timed, so it must be cheap: a real server
// would mostly measure itself.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

func main() {
	dir := flag.String("dir", ".", "the folder to serve")
	bucket := flag.String("bucket", "bench", "the bucket's name")
	prefix := flag.String("prefix", "", "what comes before each file's path in its key")
	delay := flag.Duration("delay", 20*time.Millisecond, "what to add to each request")
	flag.Parse()

	objects := backend{s3mem.New()}
	if err := objects.load(*bucket, *prefix, os.DirFS(*dir)); err != nil {
		log.Fatal(err)
	}
	fake := gofakes3.New(objects).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(*delay)
		fake.ServeHTTP(w, r)
	}))
	defer server.Close()
	fmt.Println(server.URL)
	_, _ = io.Copy(io.Discard, os.Stdin) // an error ends it as well
}

type backend struct{ *s3mem.Backend }

func (b backend) load(bucket, prefix string, folder fs.FS) error {
	if err := b.CreateBucket(bucket); err != nil {
		return err
	}
	return fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, path)
		if err == nil {
			headers := map[string]string{"Last-Modified": time.Now().UTC().Format(http.TimeFormat)}
			_, err = b.PutObject(bucket, prefix+path, headers, bytes.NewReader(data), int64(len(data)), nil)
		}
		return err
	})
}

// ListBucket tries a listing without the delimiter first, because with one the library splits every
// key in the bucket. For a small folder that has no folders in it, the two are the same.
func (b backend) ListBucket(bucket string, prefix *gofakes3.Prefix, page gofakes3.ListBucketPage) (*gofakes3.ObjectList, error) {
	if prefix != nil && prefix.HasPrefix && prefix.HasDelimiter {
		flat, err := b.Backend.ListBucket(bucket, &gofakes3.Prefix{HasPrefix: true, Prefix: prefix.Prefix}, page)
		nested := func(c *gofakes3.Content) bool { return strings.Contains(c.Key[len(prefix.Prefix):], prefix.Delimiter) }
		if err != nil || !flat.IsTruncated && !slices.ContainsFunc(flat.Contents, nested) {
			return flat, err
		}
	}
	return b.Backend.ListBucket(bucket, prefix, page)
}

// GetObject sends the whole object when asked for more of its end than there is. HTTP prescribes
// that, but the library answers with an error.
func (b backend) GetObject(bucket, key string, wanted *gofakes3.ObjectRangeRequest) (*gofakes3.Object, error) {
	if wanted != nil && wanted.FromEnd {
		if head, err := b.HeadObject(bucket, key); err == nil {
			wanted.End = min(wanted.End, head.Size)
		}
	}
	return b.Backend.GetObject(bucket, key, wanted)
}
