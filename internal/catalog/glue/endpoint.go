package glue

import (
	"context"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/xlate-io/xlate/internal/usage"
)

// endpointOf returns Glue's address by the rules that all of AWS's clients share.
func endpointOf(ctx context.Context, settings aws.Config) (string, error) {
	if endpoint := configuredEndpoint(ctx, settings); endpoint != "" {
		return endpoint, nil
	}
	// The SDK tells a region's domain only through the address of some service.
	options := sts.NewFromConfig(settings).Options().EndpointOptions
	other, err := sts.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, sts.EndpointParameters{
		Region: &settings.Region, UseDualStack: new(options.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled),
	})
	domain, found := strings.CutPrefix(other.URI.Host, "sts."+settings.Region+".")
	if err != nil || !found {
		return "", usage.Errorf("%q is no AWS region; correct it, or give the catalog a uri", settings.Region)
	}
	service := "glue"
	if options.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled {
		service = "glue-fips"
	}
	return "https://" + service + "." + settings.Region + "." + domain, nil
}

// An endpointSource is the environment, or AWS's shared files.
type endpointSource interface {
	GetIgnoreConfiguredEndpoints(context.Context) (ignore, found bool, err error)
	GetServiceBaseEndpoint(ctx context.Context, service string) (endpoint string, found bool, err error)
}

// configuredEndpoint prefers a variable to a file, and within each, Glue's setting to that of all services.
func configuredEndpoint(ctx context.Context, settings aws.Config) string {
	var sources []endpointSource
	for _, source := range settings.ConfigSources {
		if s, ok := source.(endpointSource); ok {
			sources = append(sources, s)
		}
	}
	for _, s := range sources {
		if ignore, found, _ := s.GetIgnoreConfiguredEndpoints(ctx); found && ignore {
			return ""
		} else if found {
			break
		}
	}
	if os.Getenv("AWS_ENDPOINT_URL") == "" || os.Getenv("AWS_ENDPOINT_URL_GLUE") != "" {
		for _, s := range sources {
			if endpoint, found, _ := s.GetServiceBaseEndpoint(ctx, "Glue"); found {
				return endpoint
			}
		}
	}
	return aws.ToString(settings.BaseEndpoint)
}
