package store

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

const (
	answerTimeout = 10 * time.Second
	slowestUpload = 64 << 10 // bytes a second
)

var errNoAnswer = errors.New("the store stopped answering")

// deadlines gives every request a time to answer in, and then each read of its body.
type deadlines struct{ aws.HTTPClient }

func (d deadlines) Do(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	limit := answerTimeout + time.Duration(max(request.ContentLength, 0)/slowestUpload)*time.Second
	timer := time.AfterFunc(limit, func() { cancel(errNoAnswer) })
	response, err := d.HTTPClient.Do(request.WithContext(ctx))
	if timer.Stop(); err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = &timedBody{response.Body, timer, cancel}
	return response, nil
}

type timedBody struct {
	io.ReadCloser
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (b *timedBody) Read(p []byte) (int, error) {
	b.timer.Reset(answerTimeout)
	defer b.timer.Stop()
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = Away(err)
	}
	return n, err
}

func (b *timedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
